package config

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
)

func manual(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("../../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func example(t *testing.T) string {
	return regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(manual(t))[1]
}

func mustParse(t *testing.T, text string) model.Config {
	t.Helper()
	config, err := parse("/etc/kubetoll/kubetoll.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestTheManualsExampleLoadsAndSurvivesStorage(t *testing.T) {
	config := mustParse(t, example(t))
	prod := config.Clusters["prod"]
	got := fmt.Sprintln(prod.Kubeconfig, prod.Bill.PerHour, prod.Bill.Months["2026-11"], config.Owners.Rules[1].Until,
		config.Weight(model.BytesDriver), config.Weight(model.StorageDriver), config.Weight(model.RequestsDriver))
	if want := "/etc/kubetoll/prod.kubeconfig 0.6 1873.2 2026-12-15 40 0 25\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	stored, err := json.Marshal(config)
	if err != nil {
		t.Fatal(err)
	}
	var restored model.Config
	if err := json.Unmarshal(stored, &restored); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(config, restored); diff != "" {
		t.Error(diff)
	}
}

// keyPaths lists a type's keys as the manual writes them, down to those that it documents.
func keyPaths(section reflect.Type, path string, documented []string) (paths []string) {
	switch {
	case slices.Contains(documented, path):
	case section.Kind() == reflect.Map && section.Elem().Kind() == reflect.Struct:
		return keyPaths(section.Elem(), path+".NAME", documented)
	case section.Kind() == reflect.Slice && section.Elem().Kind() == reflect.Struct:
		return keyPaths(section.Elem(), path+"[]", documented)
	case section.Kind() == reflect.Struct && section != reflect.TypeFor[decimal.Decimal]():
		names, fields := keysOf(section)
		for _, name := range names {
			paths = append(paths, keyPaths(fields[name].Type, join(path, name), documented)...)
		}
		return paths
	}
	return []string{path}
}

func TestTheManualListsEveryKeyAndDefaultWeight(t *testing.T) {
	var documented []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([^`]+)` \\|").FindAllStringSubmatch(manual(t), -1) {
		documented = append(documented, row[1])
	}
	want := keyPaths(reflect.TypeFor[model.Config](), "", documented)
	for _, driver := range model.Drivers() {
		want = append(want, string(driver))
		if row := fmt.Sprintf("(?m)^\\| `%s` .*\\| %s \\|$", driver, new(model.Config).Weight(driver)); !regexp.MustCompile(row).MatchString(manual(t)) {
			t.Errorf("the manual lacks the default weight of %s", driver)
		}
	}
	slices.Sort(want)
	slices.Sort(documented)
	if diff := cmp.Diff(want, documented); diff != "" {
		t.Errorf("(-keys +manual):\n%s", diff)
	}
	_, err := parse("kubetoll.yaml", []byte(strings.Replace(example(t), "growth: 30", "growth: 20", 1)))
	if err == nil || !strings.Contains(manual(t), "kubetoll: "+err.Error()+"\n") {
		t.Errorf("the manual does not show the error %v", err)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	text := example(t)
	utf16LE := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		utf16LE = binary.LittleEndian.AppendUint16(utf16LE, unit)
	}
	for name, variant := range map[string]string{
		"a byte order mark": "\ufeff" + text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "UTF-16": string(utf16LE),
		"document markers": "---\n" + text + "---\n# nothing\n",
		"bare numbers":     strings.NewReplacer(`"0.60"`, "0.60", `"1873.20"`, "1873.20", `"4100"`, "4100", `"2026-11"`, "2026-11").Replace(text),
		"a merge":          strings.Replace(text, `{cost_center: "4100", account: "6510"}`, `{<<: {cost_center: 1, account: 6510}, cost_center: 4100}`, 1),
	} {
		if diff := cmp.Diff(mustParse(t, text), mustParse(t, variant)); diff != "" {
			t.Errorf("with %s:\n%s", name, diff)
		}
	}
	for _, empty := range []string{"", "# nothing\n", "{}", "owners:\nshared:\n"} {
		if diff := cmp.Diff(model.Config{}, mustParse(t, empty)); diff != "" {
			t.Errorf("%q:\n%s", empty, diff)
		}
	}
	if got := mustParse(t, `{"owners": {"label": "a\/\ud83d\ude00\""}}`).Owners.Label; got != "a/😀\"" {
		t.Errorf("JSON's escapes gave %q", got)
	}
	if got := mustParse(t, "teams: {no: {cost_center: 0410, account: 1.10}}").Teams["no"]; got != (model.Team{CostCenter: "0410", Account: "1.10"}) {
		t.Errorf("text that looks like a number became %+v", got)
	}
}

func TestAProblemNamesItsLineAndKey(t *testing.T) {
	const noWeight = `{weights: {api_requests: 0, api_bytes: 0, etcd_writes: 0}, clusters: {a: {weights: {etcd_storage: 0, schedulings: 0, reconciles: 0}}}}`
	bomb := "teams:\n  a0: &a0 {account: x}\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("  a%d: &a%d {<<: [%s]}\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for text, want := range map[string]string{
		"currency: USD\nweightz: {}":                                        "c.yaml:2: weightz: unknown key: the keys here are currency,",
		"platform: keep\nplatform: even":                                    "c.yaml:2: platform: already set on line 1",
		"platform: split":                                                   `c.yaml:1: platform: "split" is not keep, spread or even`,
		"currency: EURO":                                                    `currency: "EURO" is not an ISO 4217`,
		"timezone: Local":                                                   `timezone: "Local" is not a time zone`,
		"weights:\n  api_byte: 1":                                           "c.yaml:2: weights.api_byte: unknown driver",
		"method: cpu":                                                       `c.yaml:1: method: "cpu" is not measured or fixed`,
		"weights: {api_bytes: 1}\nmethod: measured":                         "c.yaml:2: method: measured pools find their own weights",
		"clusters: {a: {weights: {cpu: 1}}}":                                "clusters.a.weights.cpu: unknown driver",
		noWeight:                                                            "clusters.a.weights: at least one weight must be above 0",
		"weights: {api_bytes: -1}":                                          "weights.api_bytes: -1 is negative",
		"weights: {api_bytes: }":                                            "weights.api_bytes: the value is missing",
		"max_unit_price: {api_bytes: 0}":                                    "max_unit_price.api_bytes: must be above 0",
		"owners:\n\tlabel: team":                                            "line 2: it is indented with a tab",
		"shared: argocd":                                                    "shared: expected a list",
		"clusters: {a b: {}}":                                               `clusters.a b: cluster name "a b"`,
		"clusters:\n a:\n  bill:\n   per_month: 1,873":                      `c.yaml:4: clusters.a.bill.per_month: "1,873" is ambiguous`,
		"clusters: {a: {bill: {per_month: 1,873.20}}}":                      "the comma in 1,873.20",
		"clusters: {a: {bill: {per_month: 1e99999}}}":                       "is not a number",
		"clusters: {a: {bill: {per_hour: 1e12}}}":                           "per_hour: a month's bill of",
		"currency: JPY\nclusters: {a: {bill: {per_month: 1.5}}}":            "c.yaml:2: clusters.a.bill.per_month: 1.5 has too many decimals: JPY has 0",
		"clusters: {a: {bill: {per_month: 1, per_hour: 1}}}":                "clusters.a.bill: give per_hour or per_month, not both",
		"clusters: {a: {bill: {months: {2026-13: 1}}}}":                     `clusters.a.bill.months.2026-13: "2026-13" is not a month`,
		"owners:\n rules:\n - {team: a}\n - {namespace: x}":                 "c.yaml:4: owners.rules[1]: a rule needs a team or a split",
		"owners: {rules: [{team: a, until: 2026-02-30}]}":                   `owners.rules[0].until: "2026-02-30" is not a date`,
		"owners: {rules: [{team: a, namespace: ''}]}":                       "owners.rules[0].namespace: the value is empty",
		"owners: {rules: [{team: a, user: 'system:serviceaccount:a:b'}]}":   "write a namespace rule",
		"owners: {rules: [{team: a, from: 2026-02-02, until: 2026-02-02}]}": "until: 2026-02-02 is not after from",
		"finance:\n  seal_after_days: -1":                                   "c.yaml:2: finance.seal_after_days:",
		"currency: USD\n---\ncurrency: EUR":                                 "a second YAML document",
		"teams: &t {<<: *t}":                                                "<< must refer to another mapping",
		bomb:                                                                "the file expands to more than",
	} {
		if _, err := parse("c.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q gives %v, want %q", text, err, want)
		}
	}
	if _, err := Load(filepath.Join(t.TempDir(), "missing.yaml")); err == nil || !strings.Contains(err.Error(), "missing.yaml") {
		t.Errorf("a missing file gives %v", err)
	}
}
