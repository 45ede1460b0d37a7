package invoice

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// field is something that a row says, whatever the export calls it.
type field int

const (
	periodField field = iota
	startField
	endField
	typeField
	serviceField
	meterField
	descriptionField
	resourceField
	accountField
	currencyField
	costField
	// netField is the cost after negotiated discounts.
	netField
	// planField and reservedField are the row's part of a commitment, which commitmentField may name.
	planField
	reservedField
	commitmentField
	// creditsField is beside the cost, and not in it.
	creditsField
	tagsField
	tagKeysField
	tagValuesField
	fieldCount
)

// The formats, as bills name them.
const (
	curFormat    = "AWS CUR"
	focusFormat  = "FOCUS"
	googleFormat = "Google Cloud"
	azureFormat  = "Azure"
)

// exportFormat lists each field's columns, best first. Names are compared by their letters and digits, so CUR 2.0's
// line_item_usage_type is also the legacy lineItem/UsageType, and service.description is service_description.
type exportFormat struct {
	name    string
	columns [fieldCount]string
}

func exportFormats() []exportFormat {
	return []exportFormat{
		{curFormat, [fieldCount]string{
			periodField: "bill_billing_period_start_date", startField: "line_item_usage_start_date", endField: "line_item_usage_end_date",
			typeField: "line_item_line_item_type", serviceField: "line_item_product_code", meterField: "line_item_usage_type",
			descriptionField: "line_item_line_item_description", resourceField: "line_item_resource_id",
			accountField: "line_item_usage_account_id", currencyField: "line_item_currency_code",
			costField: "line_item_unblended_cost", netField: "line_item_net_unblended_cost",
			planField:     "savings_plan_net_savings_plan_effective_cost savings_plan_savings_plan_effective_cost",
			reservedField: "reservation_net_effective_cost reservation_effective_cost",
			tagsField:     "resource_tags tags", tagKeysField: "resource_tags.key tags.key", tagValuesField: "resource_tags.value tags.value",
		}},
		{focusFormat, [fieldCount]string{
			periodField: "BillingPeriodStart", startField: "ChargePeriodStart", endField: "ChargePeriodEnd", typeField: "ChargeCategory",
			serviceField: "x_ServiceCode ServiceName", meterField: "x_UsageType x_SkuMeterName SkuMeter", descriptionField: "ChargeDescription",
			resourceField: "ResourceId ResourceName", accountField: "SubAccountId", currencyField: "BillingCurrency",
			costField: "BilledCost", planField: "EffectiveCost", commitmentField: "CommitmentDiscountId",
			tagsField: "Tags", tagKeysField: "Tags.key", tagValuesField: "Tags.value",
		}},
		{googleFormat, [fieldCount]string{
			periodField: "invoice.month", startField: "usage_start_time", endField: "usage_end_time", typeField: "cost_type",
			serviceField: "service.description service", meterField: "sku.description sku", resourceField: "resource.global_name resource.name",
			accountField: "project.id", currencyField: "currency", costField: "cost", creditsField: "credits.amount credits",
			tagsField: "labels", tagKeysField: "labels.key", tagValuesField: "labels.value",
		}},
		{azureFormat, [fieldCount]string{
			periodField: "BillingPeriodStartDate", startField: "Date UsageDateTime UsageDate", typeField: "ChargeType",
			serviceField: "MeterCategory", meterField: "MeterName", descriptionField: "ProductName Product MeterSubCategory",
			resourceField: "ResourceId InstanceId InstanceName", accountField: "SubscriptionId SubscriptionGuid",
			currencyField: "BillingCurrency BillingCurrencyCode Currency", costField: "CostInBillingCurrency PreTaxCost Cost", tagsField: "Tags",
		}},
	}
}

// layout says where a file has each field.
type layout struct {
	exportFormat
	header []string
	at     [fieldCount][]int
	// tagColumns are those of the legacy CUR, which has one for each tag.
	tagColumns []tagColumn
}

type tagColumn struct {
	key string
	at  int
}

// bare leaves a name's letters and digits, in lower case.
func bare(name string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) {
			return unicode.ToLower(c)
		}
		return -1
	}, name)
}

// translatedName is how Azure heads a column in another language: Ressourcengruppe (ResourceGroup).
var translatedName = regexp.MustCompile(` \(([A-Z][a-z]\w+)\)\s*$`)

// layoutOf returns nil unless a header has some format's cost and time.
func layoutOf(header []string) *layout {
	names := make([]string, len(header))
	for i, name := range header {
		if m := translatedName.FindStringSubmatch(name); m != nil {
			name = m[1]
		}
		names[i] = bare(name)
	}
	for _, format := range exportFormats() {
		l := &layout{exportFormat: format, header: slices.Clone(header)}
		for f, candidates := range format.columns {
			for candidate := range strings.FieldsSeq(candidates) {
				if at := slices.Index(names, bare(candidate)); at >= 0 {
					l.at[f] = append(l.at[f], at)
				}
			}
		}
		// Azure's names are common words.
		if !l.has(costField) || !l.has(startField) || format.name == azureFormat && !l.has(serviceField) && !l.has(resourceField) {
			continue
		}
		for i, name := range names {
			if key, isTag := strings.CutPrefix(name, "resourcetags"); isTag && !slices.Contains([]string{"", "key", "value"}, key) {
				l.tagColumns = append(l.tagColumns, tagColumn{key, i})
			}
		}
		return l
	}
	return nil
}

func (l *layout) has(f field) bool { return len(l.at[f]) > 0 }

// check refuses a file whose rows could not be told apart, or not be priced.
func (l *layout) check() error {
	lacks := func(f field) error {
		return fmt.Errorf("this %s export has no column %s", l.name, strings.Fields(l.columns[f])[0])
	}
	switch {
	case !l.has(serviceField) && !l.has(meterField) && !l.has(resourceField):
		return lacks(resourceField)
	case !l.has(currencyField) && l.name != curFormat:
		return lacks(currencyField)
	}
	return nil
}

// used lists the columns that rows are read from.
func (l *layout) used() []int {
	used := slices.Concat(l.at[:]...)
	for _, tag := range l.tagColumns {
		used = append(used, tag.at)
	}
	slices.Sort(used)
	return slices.Compact(used)
}

func unknownColumns(header []string) error {
	if len(header) == 0 {
		return fmt.Errorf("%w: it is empty", ErrNotExport)
	}
	return fmt.Errorf("%w: it needs a cost and a time, as AWS's line_item_unblended_cost and line_item_usage_start_date, FOCUS's BilledCost "+
		"and ChargePeriodStart, Google's cost and usage_start_time, or Azure's CostInBillingCurrency and Date; its columns begin %.120q",
		ErrNotExport, strings.Join(header, ", "))
}
