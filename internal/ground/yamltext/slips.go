package yamltext

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// slip is a mistake that shows in a line, or in a value without quotes.
type slip struct {
	sign   *regexp.Regexp
	advice string
}

func sign(pattern, advice string) slip { return slip{regexp.MustCompile(pattern), advice} }

// valueSlips also get through the parser, as part of a key or a value.
var valueSlips = []slip{
	sign(`(^|[\s,])(//|/\*\s)`, "a // or /* comment is not YAML or JSON: start it with #, or remove it"),
	sign("^\\s*\u00a0|[:-]\u00a0", "it holds a no-break space: use a plain one"),
	sign(`(^|[:,\[{-]\s*)[“”„‘]`, `it holds curly quotes: use " or none`),
	sign(`^[\s-]*[\w.-]+：`, "it holds a full-width colon: use : and a space"),
}

var syntaxSlips = append([]slip{
	sign("^\\s*```", "it is a Markdown fence: remove it"),
	sign(`^(<{7}|>{7}) `, "it marks a merge conflict: resolve that"),
	sign(`\{\{.*\}\}|\$\{\w+\}`, "it holds a template's placeholder: fill that in first"),
}, append(valueSlips,
	sign(`^[ -]*\t`, "it is indented with a tab: use spaces"),
	sign("(^\\s*|[:-] +|[\\[{,] *)([@%`]|\\*($|[^\\w])|\\*[\\w-]*[*.:/])", "a name that starts with *, @ or % needs quotes"),
	sign(`"[A-Za-z]:\\[^\\]|"[^"]*[^\\"]\\[.dw(*]`, "a backslash within double quotes starts an escape: use single quotes"),
	sign(`^\s*[\w.-]+\s*=`, "a key is followed by : and a space, not by ="),
	sign(`^\s*[\w.-]+:[^\s:/]+\s*$`, "a colon needs a space after it"),
	sign(`^[\s-]*[\w.-]+: +[^\s"'{\[#|>&][^#]*:(\s|$)`, "a value that holds a colon and a space, or ends in a colon, needs quotes"),
)...)

func findSlip(slips []slip, text string) (advice string) {
	for _, s := range slips {
		if s.sign.MatchString(text) {
			return s.advice
		}
	}
	return ""
}

// freeText is a comment, or a quoted text without escapes.
var freeText = regexp.MustCompile(`"[^"\\]*"|'[^']*'|(^| )#.*`)

// explainSyntax blames the first line with a slip that the parser does not get past. The line of
// the parser's own message is often where the enclosing block began.
func explainSyntax(text []byte, cause error) error {
	const maxSuspects = 20
	lines, suspects := strings.SplitAfter(string(text), "\n"), 0
	for i, line := range lines {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return fmt.Errorf("line %d: it is not UTF-8: save the file as that", i+1)
		}
		advice := findSlip(syntaxSlips, freeText.ReplaceAllString(line, `$1""`))
		if advice == "" {
			continue
		}
		if suspects++; suspects > maxSuspects {
			break
		}
		// The line is to blame if the parser fares differently without it.
		without := strings.Join(lines[:i], "") + "\n" + strings.Join(lines[i+1:], "")
		if err := yaml.Unmarshal([]byte(without), new(yaml.Node)); err == nil || err.Error() != cause.Error() {
			return fmt.Errorf("line %d: %s", i+1, advice)
		}
	}
	return fmt.Errorf("%s: check the indentation, quotes and brackets from there on", strings.TrimPrefix(cause.Error(), "yaml: "))
}

func isBare(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Style == 0 }

// checkMeaning refuses what is valid YAML, and surely means something else to its writer.
func checkMeaning(lines []string, node *yaml.Node) error {
	if isBare(node) {
		if advice := findSlip(valueSlips, node.Value); advice != "" {
			return fmt.Errorf("line %d: %s", node.Line, advice)
		}
	}
	for i, child := range node.Content {
		if err := checkMeaning(lines, child); err != nil {
			return err
		}
		if node.Kind == yaml.MappingNode && node.Style&yaml.FlowStyle != 0 && i%2 == 0 {
			if err := checkLoneKey(lines, node.Content[:i], child, node.Content[i+1]); err != nil {
				return err
			}
		}
	}
	return nil
}

var digits = regexp.MustCompile(`^\d`)

// checkLoneKey looks at a key inside braces that has no value, since that is how the rest of a value after a comma reads.
func checkLoneKey(lines []string, before []*yaml.Node, key, value *yaml.Node) error {
	if !isBare(key) || !IsNull(value) || value.Value != "" {
		return nil
	}
	if name, rest, _ := strings.Cut(key.Value, ":"); rest != "" && !strings.Contains(rest, ":") {
		return fmt.Errorf("line %d: the colon after %.40q needs a space after it", key.Line, name)
	}
	hasColon := key.Line <= len(lines) && strings.Contains(lines[key.Line-1], strings.TrimSuffix(key.Value, ":")+":")
	if len(before) == 0 || hasColon {
		return nil
	}
	switch last := before[len(before)-1]; {
	case !isBare(last) || IsNull(last):
		return nil
	case digits.MatchString(key.Value):
		return fmt.Errorf("line %d: inside braces, the comma in %.40s,%.40s ends the value: write a number with a point and no comma, like 1873.20",
			key.Line, last.Value, key.Value)
	default:
		return fmt.Errorf("line %d: inside braces, the comma before %.40q ends the value %.40q: put a list in [ ], or a text in quotes", key.Line, key.Value, last.Value)
	}
}
