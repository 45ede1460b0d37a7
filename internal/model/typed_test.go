package model

import (
	"errors"
	"testing"
)

func TestAmountsAreTakenAsTyped(t *testing.T) {
	for _, text := range []string{"1873.2", "1,873.20", "$1873.20", "1.873,20", "1 873.20", "1\u202f873,20", "1'873.20", "1873.20 USD", "usd 1873,20", "US$1,873.20"} {
		if amount, err := Currency("USD").Parse(text); amount != 187320 || err != nil {
			t.Errorf("%q is %d, %v", text, amount, err)
		}
	}
	for _, text := range []string{"", "1,87,3", "1873.20 EUR", "€1873", "70%", "1.873", "1,873.20.1", "$1873 USD"} {
		if amount, err := Currency("USD").Parse(text); err == nil {
			t.Errorf("%q is taken for %d", text, amount)
		}
	}
	if _, err := Currency("USD").Parse("1,873"); !errors.Is(err, ErrAmbiguous) {
		t.Errorf("1,873 dollars gives %v", err)
	}
	if amount, err := Currency("JPY").Parse("¥1,873"); amount != 1873 || err != nil {
		t.Errorf("1,873 yen is %d, %v", amount, err)
	}
}

func TestDaysAreTakenAsTyped(t *testing.T) {
	for _, text := range []string{"2026-11-3", "2026/11/03", "3 Nov 2026", "Nov 3, 2026", "3rd November 2026", "03.11.2026", "3-NOV-26", "20261103"} {
		if day, err := ParseDate(text); day != "2026-11-03" || err != nil {
			t.Errorf("%q is %s, %v", text, day, err)
		}
	}
	if _, err := ParseDate("11/03/2026"); !errors.Is(err, ErrAmbiguous) {
		t.Errorf("11/03/2026 gives %v", err)
	}
}

func TestQuartersAndYearsAreFiscal(t *testing.T) {
	april, byStart := Finance{FiscalYearStart: 4}, Finance{FiscalYearStart: 4, FiscalYearNamedBy: NamedByStart}
	for _, c := range []struct {
		finance    Finance
		text, want string
	}{
		{Finance{}, "November 2026", "2026-11"}, {Finance{}, " 11/2026", "2026-11"}, {Finance{}, "2026", "2026-01..2026-12"},
		{Finance{}, "2026-Q4", "2026-10..2026-12"}, {Finance{}, "q1 2026..2026-05", "2026-01..2026-05"},
		{april, "FY27", "2026-04..2027-03"}, {april, "2027-Q4", "2027-01..2027-03"}, {byStart, "2026-Q4", "2027-01..2027-03"},
		{Finance{}, "2026-Q5", ""}, {Finance{}, "2026-06..2026-01", ""}, {Finance{}, "Q1 2026 Q2", ""},
	} {
		if months, err := c.finance.ParseMonths(c.text); months.String() != c.want && (c.want != "" || err == nil) {
			t.Errorf("%q is %s, %v: want %q", c.text, months, err, c.want)
		}
	}
	if months, name := april.Quarter("2026-11"); name != "2027-Q3" || months.First != "2026-10" {
		t.Errorf("November is in %s, which is %s", name, months)
	}
}

func TestATeamSeesItsPartOfASharedFinding(t *testing.T) {
	found := Findings{Rows: []Finding{{Teams: []string{"a", "b"}, TeamParts: map[string]float64{"a": 0.7, "b": 0.3}, Cost: 1000, Saving: 500}}}
	if own := found.Keep(nil, Filter{DimTeam: {"b"}}).Keep(nil, Filter{DimTeam: {"b"}}).Rows[0]; own.Cost != 300 || own.Saving != 150 || found.Rows[0].Cost != 1000 {
		t.Errorf("b sees %d and %d of %d", own.Cost, own.Saving, found.Rows[0].Cost)
	}
}
