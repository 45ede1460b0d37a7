package export

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shopspring/decimal"
	"pgregory.net/rapid"

	"github.com/kubetoll/kubetoll/internal/model"
)

func isFOCUSNumber(name string) bool {
	return strings.HasSuffix(name, "Cost") || strings.HasSuffix(name, "Quantity") || strings.HasSuffix(name, "UnitPrice")
}

func isFOCUSTime(name string) bool { return strings.Contains(name, "Period") }

func TestFOCUSColumns(t *testing.T) {
	header, _ := readCSV(t, written(t, model.FOCUS, sample("EUR")))
	for name := range strings.FieldsSeq(`BilledCost EffectiveCost ListCost ContractedCost BillingAccountId BillingAccountName BillingCurrency
		BillingPeriodStart BillingPeriodEnd ChargePeriodStart ChargePeriodEnd ChargeCategory ChargeClass ChargeDescription HostProviderName
		InvoiceIssuerName ProviderName PublisherName ServiceProviderName PricingQuantity PricingUnit ServiceCategory ServiceName
		SkuId SkuPriceId SkuMeter SkuPriceDetails ListUnitPrice ConsumedQuantity ConsumedUnit ResourceId ResourceName ResourceType Tags
		ChargeFrequency ServiceSubcategory AllocatedMethodId AllocatedResourceId AllocatedResourceName AllocatedTags AllocatedMethodDetails`) {
		if !slices.Contains(header, name) {
			t.Errorf("%s is missing", name)
		}
	}
	for _, name := range header {
		if !regexp.MustCompile(`^(x_)?[A-Z][A-Za-z]{1,47}$`).MatchString(name) {
			t.Errorf("%s is no name for a FOCUS 1.4 column", name)
		}
	}
	if !slices.IsSorted(header) {
		t.Errorf("the columns are out of order: %v", header)
	}
}

type methodElement struct {
	AllocatedRatio, UsageQuantity *decimal.Decimal
	UsageUnit                     string
}

// elementsOf is empty unless the details are well formed.
func elementsOf(r record) []methodElement {
	var details struct{ Elements []methodElement }
	decoder := json.NewDecoder(strings.NewReader(r["AllocatedMethodDetails"]))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&details) != nil {
		return nil
	}
	return details.Elements
}

func tagsOf(text string) (tags map[string]string, wellFormed bool) {
	wellFormed = text == "" || json.Unmarshal([]byte(text), &tags) == nil
	for key := range tags {
		wellFormed = wellFormed && strings.HasPrefix(key, "kubetoll/")
	}
	return tags, wellFormed
}

var (
	focusNumber = regexp.MustCompile(`^(-?\d+(\.\d+)?)?$`)
	focusTime   = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$`)
)

// rowRules says, for each rule of FOCUS 1.4 about a single row, whether r keeps it.
func rowRules(r record) map[string]bool {
	set := func(names ...string) bool {
		return !slices.ContainsFunc(names, func(n string) bool { return r[n] == "" })
	}
	null := func(names ...string) bool {
		return !slices.ContainsFunc(names, func(n string) bool { return r[n] != "" })
	}
	priced := func(cost, price string) bool {
		return !set(price, "PricingQuantity") || r.number(cost).Equal(r.number(price).Mul(r.number("PricingQuantity")))
	}
	usage, correction, split := r["ChargeCategory"] == "Usage", r["ChargeClass"] == "Correction", set("AllocatedMethodId")
	tags, tagsFormed := tagsOf(r["Tags"])
	allocatedTags, allocatedFormed := tagsOf(r["AllocatedTags"])
	elements := elementsOf(r)
	rules := map[string]bool{
		"mandatory values": set("BilledCost", "EffectiveCost", "ListCost", "ContractedCost", "BillingAccountId", "BillingAccountName",
			"ChargeDescription", "HostProviderName", "InvoiceIssuerName", "ProviderName", "PublisherName", "ServiceProviderName", "ServiceName", "ResourceId", "ResourceType"),
		"effective equals billed": r["BilledCost"] == r["EffectiveCost"],
		"list cost":               priced("ListCost", "ListUnitPrice"),
		"contracted cost":         priced("ContractedCost", "ContractedUnitPrice"),
		"price is not negative":   !strings.HasPrefix(r["ListUnitPrice"], "-"),
		"currency code":           len(r["BillingCurrency"]) == 3 && r["BillingCurrency"] == strings.ToUpper(r["BillingCurrency"]),
		"periods run forward":     r["BillingPeriodStart"] < r["BillingPeriodEnd"] && r["ChargePeriodStart"] < r["ChargePeriodEnd"],
		"category":                usage || r["ChargeCategory"] == "Adjustment",
		"frequency":               slices.Contains([]string{"One-Time", "Recurring", "Usage-Based"}, r["ChargeFrequency"]),
		"service":                 r["ServiceCategory"] == "Compute" && r["ServiceSubcategory"] == "Containers",
		"class":                   correction == set("x_Amends") && correction == set("ChargeClass"),
		"a correction keeps its period and category": correction == (r["ChargePeriodEnd"] <= r["BillingPeriodStart"]) && (usage || !correction),
		"usage is priced":            !usage || correction || set("PricingQuantity", "ConsumedQuantity", "SkuId", "SkuPriceId", "SkuMeter", "ListUnitPrice"),
		"no price ID, no quantities": set("SkuPriceId") || null("PricingQuantity", "ConsumedQuantity", "ListUnitPrice", "ContractedUnitPrice"),
		"only usage is consumed":     usage || null("ConsumedQuantity"),
		"quantities have units":      set("PricingQuantity") == set("PricingUnit") && set("ConsumedQuantity") == set("ConsumedUnit"),
		"usage is split":             split == usage,
		"unsplit rows":               split || null("AllocatedResourceId", "AllocatedResourceName", "AllocatedTags", "AllocatedMethodDetails"),
		"the tenant has a name":      set("AllocatedResourceId") == set("AllocatedResourceName"),
		"the remainder has no ID":    !split || null("AllocatedResourceId") == (r["x_Team"] == model.Platform),
		"the tenant is no resource":  strings.HasSuffix(r["x_StatementId"], "-"+r["ResourceId"]),
		"charges have details":       !split || correction || len(elements) > 0,
		"tags are flat and prefixed": tagsFormed && allocatedFormed,
		"tags are not repeated":      !slices.ContainsFunc(slices.Collect(maps.Keys(tags)), func(key string) bool { return allocatedTags[key] != "" }),
		"tag values are unaltered":   null("AllocatedTags") || allocatedTags["kubetoll/team"] == strings.TrimPrefix(r["x_Team"], "'"),
		"elements": !slices.ContainsFunc(elements, func(e methodElement) bool {
			return e.AllocatedRatio == nil || e.AllocatedRatio.Sign() < 0 || e.AllocatedRatio.Cmp(decimal.New(1, 0)) > 0 || e.UsageQuantity != nil && e.UsageUnit == ""
		}),
	}
	for name, value := range r {
		rules["format of "+name] = (!isFOCUSNumber(name) || focusNumber.MatchString(value)) && (!isFOCUSTime(name) || focusTime.MatchString(value))
	}
	return rules
}

// checkFOCUS applies the rules about rows, and those about each origin charge.
func checkFOCUS(t failer, c *model.Chargeback) (records []record) {
	_, records = readCSV(t, written(t, model.FOCUS, c))
	seen := map[string]bool{}
	for _, r := range records {
		for rule, holds := range rowRules(r) {
			if !holds {
				t.Errorf("rule %q is broken by %v", rule, r)
			}
		}
		seen[fmt.Sprint(r)] = true
	}
	if len(seen) != len(records) {
		t.Errorf("%d rows repeat others", len(records)-len(seen))
	}
	for _, statement := range c.Statements {
		var billed, ratio, hours, listed decimal.Decimal
		origins := map[string]decimal.Decimal{}
		for _, r := range records {
			if r["x_StatementId"] != statement.ID() {
				continue
			}
			if billed = billed.Add(r.number("BilledCost")); r["SkuPriceId"] != "" {
				ratio, hours, listed = ratio.Add(*elementsOf(r)[0].AllocatedRatio), hours.Add(r.number("PricingQuantity")), listed.Add(r.number("ListCost"))
				origins[r["ListUnitPrice"]+r["Tags"]+r["ChargeDescription"]+r["SkuPriceId"]+r["ChargePeriodStart"]] = r.number("ListUnitPrice")
			}
		}
		currency := statement.Config.Currency
		if !billed.Equal(currency.Decimal(statement.Total)) || ratio.String() != "1" || hours.String() != fmt.Sprint(statement.Hours) || len(origins) != 1 {
			t.Errorf("%s: billed %s, ratios %s, hours %s, origins %v", statement.ID(), billed, ratio, hours, origins)
		}
		if listed.Sub(currency.Decimal(statement.Sum(model.ChargeLine))).Abs().GreaterThan(decimal.New(1, -6)) {
			t.Errorf("%s: the list costs sum to %s", statement.ID(), listed)
		}
	}
	return records
}

func TestFOCUSRules(t *testing.T) {
	whole := sample("EUR")
	own := whole.ForTeam("checkout")
	checkFOCUS(t, &own)
	first := checkFOCUS(t, whole)[0]
	// Berlin's March starts in winter time and ends in summer time.
	if period := first["BillingPeriodStart"] + " " + first["BillingPeriodEnd"]; period != "2025-02-28T23:00:00Z 2025-03-31T22:00:00Z" {
		t.Errorf("the billing period is %s", period)
	}
}

func TestFOCUSAddsUpForAnyCosts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := sample(rapid.SampledFrom([]model.Currency{"JPY", "USD", "KWD"}).Draw(t, "currency"))
		statement := c.Statements[1]
		line := statement.Lines[0]
		statement.Lines, statement.Total, statement.Hours = nil, 0, rapid.IntRange(1, 745).Draw(t, "hours")
		for i, cost := range rapid.SliceOfN(rapid.Int64Range(0, int64(model.MaxMoney)/10), 1, 10).Draw(t, "costs") {
			line.Namespace, line.Cost = fmt.Sprint(i), model.Money(cost)
			statement.Add(line)
		}
		c.Statements = []model.Statement{statement}
		checkFOCUS(t, c)
	})
}
