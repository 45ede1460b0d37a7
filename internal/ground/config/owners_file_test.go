package config

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/kubetoll/kubetoll/internal/model"
)

func withOwners(t *testing.T, name, content string) (model.Config, error) {
	t.Helper()
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return parse(filepath.Join(folder, "c.yaml"), []byte("owners: {file: "+name+", label: [team, example.com/team]}\nteams: {growth: {account: '7'}}"))
}

func describeOwners(config model.Config) string {
	text := config.Owners.Label + "\n"
	for _, namespace := range slices.Sorted(maps.Keys(config.Owners.Rows)) {
		for _, row := range config.Owners.Rows[namespace] {
			team := config.Teams[row.Team]
			text += fmt.Sprintf("%s %s %s%s %s %s..%s\n", namespace, row.Team, team.CostCenter, row.CostCenter, team.Account, row.From, row.Until)
		}
	}
	return text
}

func ownersWorkbook(t *testing.T) string {
	book, moved := excelize.NewFile(), time.Date(2026, 11, 3, 0, 0, 0, 0, time.UTC)
	_, err := book.NewSheet("Owners")
	day, _ := book.NewStyle(&excelize.Style{NumFmt: 14})
	code, _ := book.NewStyle(&excelize.Style{CustomNumFmt: new("0000")})
	failures := []error{err}
	for i, row := range [][]any{
		{"Who owns what"}, {"Namespace", "Team", "Cost centre", "Account", "From", "Until"},
		{"shop", "checkout", 410, 6510}, {"web", nil, nil, nil, nil, moved}, {"web", "growth", 4200, 6520, moved},
	} {
		failures = append(failures, book.SetSheetRow("Owners", fmt.Sprint("A", i+1), &row))
	}
	var saved strings.Builder
	for _, err := range append(failures, book.SetCellStyle("Owners", "E3", "F5", day), book.SetCellStyle("Owners", "C3", "C5", code),
		book.MergeCell("Owners", "B3", "B4"), book.Write(&saved)) {
		if err != nil {
			t.Fatal(err)
		}
	}
	return saved.String()
}

func TestOwnersAreReadAsSpreadsheetsSaveThem(t *testing.T) {
	t.Parallel()
	const clean = "Namespace,Team,Cost center,Account,From,Until\nshop,checkout,0410,6510,,\nweb,checkout,,,,2026-11-03\nweb,growth,4200,6520,2026-11-03,\n"
	const want = "team,example.com/team\nshop checkout 0410 6510 ..\nweb checkout 0410 6510 ..2026-11-03\nweb growth 4200 7 2026-11-03..\n"
	for name, content := range map[string]string{
		"clean.csv":      clean,
		"european.csv":   "\ufeffsep=;\r\n" + strings.NewReplacer(",", ";", "\n", "\r\n;;;;;\r\n", "2026-11-03", "03.11.2026").Replace(clean),
		"titled.txt":     "Owners, \"final\"\n\n" + strings.NewReplacer(",", "\t", "shop", " Shop ", "Cost center", "COST_CENTRE").Replace(clean) + "Total\n",
		"numbers.csv":    strings.NewReplacer("6510", "6510.0", "2026-11-03", "46329").Replace(clean) + "Total,,4610,13030\n",
		"repeated.csv":   clean + clean,
		"last-day.csv":   strings.NewReplacer("Until", "Valid to", ",,2026-11-03", ",,2 Nov 2026", "6510,,", "6510,-,9999-12-31").Replace(clean),
		"formatted.xlsx": ownersWorkbook(t),
	} {
		if config, err := withOwners(t, name, content); err != nil || describeOwners(config) != want {
			t.Errorf("%s gives %v\n%s", name, err, describeOwners(config))
		}
	}
}

func TestAnUnclearOwnersFileIsRefusedByItsRow(t *testing.T) {
	t.Parallel()
	const header = "Namespace,Team,Account,From,Percent\n"
	for content, want := range map[string]string{
		"shop,checkout\n":                     "has no header",
		header:                                "gives no namespace a team",
		header + "web,a\nweb,b\n":             "row 3: web has another owner in row 2",
		header + "web,a,,,70%\nweb,b,,,20%\n": "row 3: the percentages of web add up to 90",
		header + "web,a,,11/03/2026\n":        `row 2: "11/03/2026" is ambiguous`,
		header + "web,a,1\nshop,a,2\n":        `row 3: team "a" has the account "2", and in row 2 "1"`,
		header + "Web shop,a\n":               `row 2: "web shop" is no namespace`,
		header + ",a,1\n":                     "row 2: it has no namespace",
		header + "web,a,6.51E+11\n":           "row 2: 6.51E+11 is a code that was saved as a number",
		header + "web,#N/A\n":                 "row 2: a formula gave #N/A",
		header + "web,\"a\nshop,b\n":          "line 2",
		header + "web,a,,,,b\n":               "row 2 has more cells than the header",
		header + "web,caf\xe9\n":              "is not UTF-8 text",
	} {
		if _, err := withOwners(t, "o.csv", content); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "o.csv") {
			t.Errorf("%q gives %v, want %q", content, err, want)
		}
	}
	config, err := withOwners(t, "o.csv", "Namespace,Team,From,Until\nweb,a,,2026-11-30\nweb,b,2026-12-01,\n")
	if warnings := Warnings(&config); err != nil || len(warnings) != 1 || !strings.Contains(warnings[0].Problem, "without an owner on 2026-11-30") {
		t.Errorf("a day between two owners gives %v, %v", warnings, err)
	}
}

func TestAmountsInTheFileAreTakenAsTyped(t *testing.T) {
	t.Parallel()
	config := mustParse(t, "currency: EUR\nclusters: {a: {bill: {months: {Nov 2026: '1.873,20 €'}}}}\nowners: {rules: [{split: {a: 70%, b: 30 %}}]}")
	if got := fmt.Sprint(config.Clusters["a"].Bill.Months, config.Owners.Rules[0].Split); got != "map[2026-11:1873.2] map[a:70 b:30]" {
		t.Error(got)
	}
	for text, want := range map[string]string{
		"clusters: {a: {bill: {per_month: €5}}}":                     "the amount is in €, and the configured currency is USD",
		"teams: {a: {budget: 5%}}":                                   "not a percentage",
		"weights: {api_bytes: $5}":                                   "this is a proportion",
		"clusters: {a: {bill: {months: {Nov 2026: 1, 2026-11: 2}}}}": "already set, in another spelling",
	} {
		if _, err := parse("c.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", text, err, want)
		}
	}
}
