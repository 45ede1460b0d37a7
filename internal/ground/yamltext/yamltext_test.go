package yamltext

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestSlipsAreNamedWithTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"a:\n  bill: {per_hour: 0,60}":                  "line 2: inside braces, the comma in 0,60",
		"bill: {per_month: 1,873.20, from: x}":          "line 1: inside braces, the comma in 1,873.20",
		"rule: {namespace: web, search, team: a}":       `line 1: inside braces, the comma before "search"`,
		"bill: {per_hour:0.60}":                         `line 1: the colon after "per_hour" needs a space`,
		"{\n  // November\n  \"a\": 1,\n  \"b\": 2\n}":  "line 2: a // or /* comment",
		"{\n\t\"a\": 1,\n\t\"b\": \"c\" // why\n}":      "line 3: a // or /* comment",
		"{\n  /* why */\n  \"a\": 1\n}":                 "line 2: a // or /* comment",
		"// exported\n{\"a\": 1}":                       "line 1: a // or /* comment",
		"a: 1\nteam: checkout // the shop":              "line 2: a // or /* comment",
		"rules:\n\t- level: Metadata":                   "line 2: it is indented with a tab",
		"# a\u00a0note: \"*\"\na:\n  b: 1\n\tc: 2\n":    "line 4: it is indented with a tab",
		"a:\n\u00a0\u00a0b: 1":                          "line 2: it holds a no-break space",
		"a: 1\nb:\u00a02\nc: 3":                         "line 2: it holds a no-break space",
		"a: 1\nteam: “checkout”":                        "line 2: it holds curly quotes",
		"a: 1\nb：2\nc: 3":                               "line 2: it holds a full-width colon",
		"```yaml\na: 1\n```":                            "line 1: it is a Markdown fence",
		"a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2\n":     "line 2: it marks a merge conflict",
		"a: 1\nb: {{ .Values.b }}-x":                    "line 2: it holds a template's placeholder",
		"a: 1\nnamespace: *-prod":                       "line 2: a name that starts with *",
		"a: 1\nuser: *@example.com":                     "line 2: a name that starts with *",
		"a: 1\nfile: \"C:\\Users\\ana\"":                "line 2: a backslash",
		"a: 1\nb = 2\nc: 3":                             "line 2: a key is followed by :",
		"a: 1\nb:2\nc: 3":                               "line 2: a colon needs a space",
		"a: 1\nteam: Sales: EMEA":                       "line 2: a value that holds a colon",
		"a: 1\n# caf\xe9\nb: 2":                         "line 2: it is not UTF-8",
		"a: 1\n---\na: 2":                               "line 2: a second YAML document",
		"url: \"a // b\"\na:\n    b: 1\n  c: 2\nd: [\n": "check the indentation",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func TestWhatOnlyLooksLikeASlipIsRead(t *testing.T) {
	for _, text := range []string{
		"url: https://example.com//a", "paths: [/*, /api/*]", `team: "a // b"`, "team: Ana’s", "team: Sales\u00a0EMEA", "teams: {a, b}", "a: {b: 1, c: }",
		"a: {b: 1, c:}", "a: {b: {c: 1}, d}", "a: {b: 1,c: 2}", "{\n\t\"a\": \"\\ud83d\\ude00\",\n\t\"b\": [1,2]\n}", "---\na: &x 1\nb: *x\n---\n", "a: {system:node:x: 1}",
	} {
		if root, err := Parse([]byte(text)); err != nil || root == nil {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func TestSlipsInStrictJSONAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"// why\n{}": "no comments", "```json\n{}": "Markdown fence", "{'a': 1}": "quotes", `{"a": 1,}`: "the comma", "[1,]": "the comma",
	} {
		if err := ExplainJSON(json.Unmarshal([]byte(text), new(any))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}
