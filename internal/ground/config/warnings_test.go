package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/kubetoll/kubetoll/internal/model"
)

func parse(path string, content []byte) (model.Config, error) {
	file, err := parseFile(path, content)
	return file.Config, err
}

func warningsOf(t *testing.T, text string) string {
	t.Helper()
	file, err := parseFile("c.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(model.ConfigWarnings{Origin: file.Origin, Problems: Warnings(&file.Config)}.Lines(), "\n")
}

func rules(rules ...string) string {
	return "owners:\n rules:\n - {team: a, " + strings.Join(rules, "}\n - {team: a, ") + "}"
}

func TestASettingThatCannotWorkNamesItsLine(t *testing.T) {
	for _, c := range [][2]string{
		{rules(`namespace: web`, `namespace: Team-A`), `c.yaml:4: owners.rules[1].namespace: "Team-A" can never match: a namespace's name is in lower case, so write "team-a"`},
		{rules(`namespace: "web, search"`), "one entry for each"},
		{rules(`namespace: "web search"`), "one entry for each"},
		{rules(`namespace: "^web.*$"`), "no regular expressions"},
		{rules(`namespace: "web|search"`), "no regular expressions"},
		{rules(`namespace: "team-[ab]"`), "no regular expressions"},
		{rules(`namespace: "!kube-system"`), "no negation"},
		{rules(`namespace: team_a`), "lower-case letters, digits"},
		{rules(`namespace: (Platform)`), `write "(platform)"`},
		{rules(`namespace: "(*)"`), "a bucket is named in full"},
		{rules(`cluster: "prod, staging"`), "one entry for each"},
		{rules(`cluster: "prod-.*"`), "no regular expressions"},
		{rules(`user: ".*@example.com"`), "no regular expressions"},
		{rules(`user: "ann@example.com, bob@example.com"`), "one entry for each"},
		{rules(`group: "sre,dev"`), "one entry for each"},
		{rules(`user: "system:kube-scheduler"`), "user rules are for people"},
		{rules(`user: "system:masters"`), "that is a group"},
		{rules(`user: "arn:aws:iam::1:role/teams/*"`), "no role's path"},
		{rules(`namespace: "*"`, `namespace: web`), "c.yaml:4: owners.rules[1]: it never applies, since owners.rules[0] comes first"},
		{rules(`user: "*@example.com"`, `user: ann@example.com, namespace: web, from: 2026-01-01`), "it never applies"},
		{"shared: [preset:common,\n system:serviceaccount:argocd]", "c.yaml:2: shared[1]: \"system:serviceaccount:argocd\" can never match: a service account is"},
		{"shared: [system:serviceaccount:Ops:app]", "in lower case"},
		{"shared: [system:serviceaccount:ops/app]", "NAMESPACE:NAME"},
		{"proxies: [system:serviceaccounts:ops]", "write group:system:serviceaccounts:ops"},
		{`callers: [{match: "ci-\\d+"}]`, "no regular expressions"},
		{`callers: [{match: "ci-*"}, {match: "ci-web-*"}]`, "callers[1].match: it never applies"},
		{rules(`user: "arn:aws:sts::1:assumed-role/ci/{{SessionName}}"`), "nothing fills in a placeholder"},
		{rules(`namespace: "${TEAM}-prod"`), "nothing fills in a placeholder"},
		{`findings: {mute: [{reason: a, namespace: Web}]}`, `findings.mute[0].namespace: "Web" can never match`},
		{`findings: {mute: [{reason: a, user: "^ci-.*"}]}`, "no regular expressions"},
		{`findings: {mute: [{reason: a, cluster: "a, b"}]}`, "one entry for each"},
		{`findings: {mute: [{reason: a, resource: ConfigMap}]}`, "lower case and in the plural"},
		{`gate: {exempt_namespaces: ["team-[a-c]", "web,search"]}`, `gate.exempt_namespaces[1]: "web,search" can never match`},
		{"teams: {web: {}}\nnotify: [{slack_env: A, team: Web}]", `c.yaml:2: notify[0].team: "Web" and "web"`},
		{"clusters: {prod: {}}\nsources: [{bucket: 's3://logs/a', cluster: Prod}]", `c.yaml:2: sources[0].cluster: "Prod" and "prod"`},
		{"teams: {a: {cost_center: cc-1}, b: {cost_center: CC-1}}", "count as two cost centres"},
		{"owners: {label: team=web}", "key alone"},
		{"teams: {A: {}}\n" + rules(`namespace: web`), `c.yaml:4: owners.rules[0].team: "a" and "A" (teams.A) differ only in letter case`},
		{"clusters:\n Prod: {}\n prod: {}", `c.yaml:3: clusters.prod: "prod" and "Prod"`},
		{"clusters: {Prod: {}}\n" + rules(`cluster: prod`), "count as two clusters"},
	} {
		if got := warningsOf(t, c[0]); !strings.Contains(got, c[1]) || strings.Contains(got, "\n") {
			t.Errorf("%s\ngives %q, want one warning with %q", c[0], got, c[1])
		}
	}
}

func TestSoundSettingsGetNoWarning(t *testing.T) {
	for _, text := range []string{
		example(t), "shared: [preset:common]\nproxies: [preset:rancher, preset:gitlab]",
		rules(`namespace: "web-?"`, `namespace: "web-*"`, `namespace: "*"`, `namespace: (platform)`, `user: "dana.*@example.com"`, `user: "system:admin"`),
		rules(`user: "CN=Dana Lee,OU=People,DC=example"`, `group: "Sales, Europe and Asia"`, `group: "system:masters"`, `user: "shop.svc.id.goog[web/app]"`),
		rules(`user: 'CORP\dana'`, `user: "auth0|17"`, `user: "arn:aws:iam::1:role/teams/ci-*"`, `user: "arn:aws:sts::1:assumed-role/ci/*"`),
		rules(`namespace: web, until: 2026-02-01`, `namespace: web, cluster: "eks-*"`, `namespace: web`),
		`findings: {mute: [{reason: a, user: "system:serviceaccount:ops:*", resource: "deployments.apps", namespace: (platform)}]}`,
		rules(`user: "{0a1b2c3d-0000-4000-8000-00000000000f}:*"`),
		rules(`user: ann, namespace: "*"`, `user: ann`),
		`shared: ["system:serviceaccount:*", "system:serviceaccount:ops:*", "group:system:serviceaccounts:ops"]`,
	} {
		if got := warningsOf(t, text); got != "" {
			t.Errorf("%s\ngives %s", text, got)
		}
	}
}

func TestPresetsAreWrittenOutAndDocumented(t *testing.T) {
	config := mustParse(t, "shared: [preset:Karpenter, mine]")
	want := []string{model.ServiceAccountPrefix + "kube-system:karpenter", "mine", model.ServiceAccountPrefix + "karpenter:karpenter"}
	if diff := cmp.Diff(want, config.Shared); diff != "" {
		t.Error(diff)
	}
	if common := mustParse(t, "shared: [preset:common]").Shared; !slices.Equal(common, SharedPresets().patterns()) {
		t.Errorf("common is %q", common)
	}
	for _, entry := range slices.Concat(presetEntries(SharedPresets()), presetEntries(ProxyPresets())) {
		if name := strings.TrimPrefix(entry, presetPrefix); !strings.Contains(manual(t), "`"+name+"`") {
			t.Errorf("the manual lacks the preset %s", name)
		}
	}
	for text, want := range map[string]string{
		"shared: [preset:rancher]":               `c.yaml:1: shared[0]: unknown preset "rancher": those of shared are argo`,
		"callers: [{name: ci}]":                  "give match",
		`callers: [{match: "*"}]`:                "one caller of everyone",
		`callers: [{match: "ci-*", name: "$2"}]`: "callers[0].name: $1 to $9 stand for the stars in match, which has 1",
	} {
		if _, err := parse("c.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", text, err, want)
		}
	}
}

const moreSettings = `
health: {window: 90s}
gate: {min_score: 0}
retention_days: 30
callers: [{match: "ci-*", name: "no"}]
`

func TestWhatIsShownReadsBackTheSame(t *testing.T) {
	for _, text := range []string{"", example(t) + moreSettings, "teams: {no: {cost_center: 0410}, '1e3': {}, '~': {account: '# x'}}"} {
		want := mustParse(t, text)
		for _, format := range []string{"yaml", "json"} {
			var shown strings.Builder
			if err := Write(&shown, &want, format); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want, mustParse(t, shown.String())); diff != "" {
				t.Errorf("%s\n%s", shown.String(), diff)
			}
		}
	}
}

func TestAFileThatDropsABillOrASectionIsNamed(t *testing.T) {
	stored := &model.ConfigVersion{Number: 3}
	stored.Config = mustParse(t, "{clusters: {a: {bill: {per_month: 1}}, b: {bill: {per_hour: 1}}}, teams: {x: {account: 1}, y: {}}}")
	for text, want := range map[string]string{
		"# nothing": "[{ the file is empty, and replaces the whole stored configuration with its clusters.a.bill, clusters.b.bill, teams. `kubetoll config show --version 3` prints that one}]",
		"{clusters: {a: {bill: {per_month: 1}}}, teams: {x: {}}}":                          "lacks its clusters.b.bill. ",
		"{clusters: {a: {bill: {per_hour: 2}}, b: {bill: {per_hour: 1}}}, teams: {x: {}}}": "[]",
	} {
		if got := fmt.Sprint(Losses(stored, new(mustParse(t, text)))); !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}

func TestTheSchemaTakesWhatLoadDoesAndNoOtherKey(t *testing.T) {
	var text bytes.Buffer
	var parsed jsonschema.Schema
	if err := errors.Join(WriteSchema(&text), json.Unmarshal(text.Bytes(), &parsed)); err != nil {
		t.Fatal(err)
	}
	for key, description := range descriptions() {
		if quoted, _ := json.Marshal(description); !bytes.Contains(text.Bytes(), quoted) {
			t.Errorf("the schema has no key %s to describe", key)
		}
	}
	resolved, err := parsed.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	for file, valid := range map[string]bool{
		strings.ReplaceAll(example(t), "2026-12-15", `"2026-12-15"`) + moreSettings: true, "teams: {a: {cost_center: 4100}}\nshared:": true,
		"weightz: {}": false, "weights: {api_byte: 1}": false, "platform: split": false, "shared: argocd": false, "owners: {rules: [{teem: a}]}": false,
	} {
		var value any
		if err := yaml.Unmarshal([]byte(file), &value); err != nil {
			t.Fatal(err)
		}
		_, loadErr := parse("c.yaml", []byte(file))
		if err := resolved.Validate(value); (err == nil) != valid || (loadErr == nil) != valid {
			t.Errorf("%s\nthe schema says %v, and Load %v", file, err, loadErr)
		}
	}
}
