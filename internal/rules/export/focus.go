package export

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// Hours and their price have nine decimals each, so that their product fits focusDecimals without rounding.
	hourDecimals  = 9
	focusDecimals = 2 * hourDecimals
	ratioDecimals = 12

	focusSKU      = "kubernetes-control-plane"
	defaultIssuer = "Platform team"
	tagPrefix     = "kubetoll/"
)

// focusRow is a line as a part of FOCUS's origin charge: one cluster's control plane for a month.
type focusRow struct {
	line
	// The row's share of the origin, and the origin's price. Only charges have them.
	ratio, hours, hourlyPrice number
}

func focusRowsOf(c *model.Chargeback) []focusRow {
	var rows []focusRow
	for i := range c.Statements {
		statement := &c.Statements[i]
		var costs []model.Money
		for _, l := range statement.Lines {
			if l.Kind == model.ChargeLine {
				costs = append(costs, l.Cost)
			}
		}
		allHours := decimal.NewFromInt(int64(max(statement.Hours, 1)))
		price := statement.Config.Currency.Decimal(statement.Sum(model.ChargeLine)).DivRound(allHours, hourDecimals)
		ratios, hours := divide(decimal.NewFromInt(1), ratioDecimals, costs), divide(allHours, hourDecimals, costs)
		for j := range statement.Lines {
			row := focusRow{line: line{&statement.Lines[j], statement}}
			// The charges come first.
			if j < len(costs) {
				row.ratio, row.hours, row.hourlyPrice = exact(ratios[j]), exact(hours[j]), exact(price)
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// divide splits whole in proportion to weights, or evenly if all are zero. Rounding the running total makes the parts add up exactly.
func divide(whole decimal.Decimal, places int32, weights []model.Money) []decimal.Decimal {
	var total, running model.Money
	for _, weight := range weights {
		total += weight
	}
	if total == 0 {
		weights, total = slices.Repeat([]model.Money{1}, len(weights)), model.Money(len(weights))
	}
	parts := make([]decimal.Decimal, len(weights))
	var given decimal.Decimal
	for i, weight := range weights {
		running += weight
		upTo := whole.Mul(decimal.NewFromInt(int64(running))).DivRound(decimal.NewFromInt(int64(total)), places)
		parts[i], given = upTo.Sub(given), upTo
	}
	return parts
}

// focusColumns are in FOCUS's preferred order: its own alphabetically, then ours.
func focusColumns() []column[focusRow] {
	type row = focusRow
	cost := func(r *row) number { return r.cost() }
	hours := func(r *row) number { return r.hours }
	price := func(r *row) number { return r.hourlyPrice }
	hoursUnit := func(r *row) string { return r.ifCharge("Hours") }
	cluster := func(r *row) string { return r.Cluster }
	return []column[row]{
		textColumn("AllocatedMethodDetails", (*row).methodDetails),
		textColumn("AllocatedMethodId", (*row).method),
		textColumn("AllocatedResourceId", func(r *row) string { return r.ifTenant(r.Cluster + "/" + r.Namespace) }),
		textColumn("AllocatedResourceName", func(r *row) string { return r.ifTenant(r.Namespace) }),
		textColumn("AllocatedTags", func(r *row) string { return r.ifTenant(tags(r.teamTags())) }),
		numberColumn("BilledCost", cost),
		constantColumn[row]("BillingAccountId", "kubetoll"),
		textColumn("BillingAccountName", (*row).issuer),
		textColumn("BillingCurrency", func(r *row) string { return r.statement.Config.Currency.Code() }),
		timeColumn("BillingPeriodEnd", func(r *row) model.Micros { return r.statement.Period.To }),
		timeColumn("BillingPeriodStart", func(r *row) model.Micros { return r.statement.Period.From }),
		textColumn("ChargeCategory", func(r *row) string { return r.byKind("Usage", "Usage", "Adjustment") }),
		textColumn("ChargeClass", func(r *row) string { return r.byKind("", "Correction", "") }),
		textColumn("ChargeDescription", (*row).description),
		textColumn("ChargeFrequency", func(r *row) string { return r.byKind("Usage-Based", "Usage-Based", "One-Time") }),
		timeColumn("ChargePeriodEnd", func(r *row) model.Micros { return r.chargePeriod().To }),
		timeColumn("ChargePeriodStart", func(r *row) model.Micros { return r.chargePeriod().From }),
		numberColumn("ConsumedQuantity", hours),
		textColumn("ConsumedUnit", hoursUnit),
		numberColumn("ContractedCost", (*row).listCost),
		numberColumn("ContractedUnitPrice", price),
		numberColumn("EffectiveCost", cost),
		textColumn("HostProviderName", (*row).issuer),
		// A statement is no payable invoice.
		constantColumn[row]("InvoiceId", ""),
		textColumn("InvoiceIssuerName", (*row).issuer),
		numberColumn("ListCost", (*row).listCost),
		numberColumn("ListUnitPrice", price),
		numberColumn("PricingQuantity", hours),
		textColumn("PricingUnit", hoursUnit),
		// FOCUS 1.0 to 1.3 require these two, and most loaders are built for those.
		textColumn("ProviderName", (*row).issuer),
		textColumn("PublisherName", (*row).issuer),
		textColumn("ResourceId", cluster),
		textColumn("ResourceName", cluster),
		constantColumn[row]("ResourceType", "Kubernetes Cluster"),
		constantColumn[row]("ServiceCategory", "Compute"),
		constantColumn[row]("ServiceName", "Kubernetes Control Plane"),
		textColumn("ServiceProviderName", (*row).issuer),
		constantColumn[row]("ServiceSubcategory", "Containers"),
		textColumn("SkuId", func(r *row) string { return r.byKind(focusSKU, focusSKU, "") }),
		textColumn("SkuMeter", func(r *row) string { return r.byKind("Cluster Hours", "Cluster Hours", "") }),
		constantColumn[row]("SkuPriceDetails", ""),
		textColumn("SkuPriceId", func(r *row) string { return r.ifCharge(focusSKU + "/" + r.Cluster) }),
		textColumn("Tags", (*row).originTags),
		textColumn("x_Account", func(r *row) string { return r.Account }),
		textColumn("x_Amends", func(r *row) string { return string(r.Amends) }),
		textColumn("x_CostCenter", func(r *row) string { return r.CostCenter }),
		textColumn("x_Driver", func(r *row) string { return string(r.Driver) }),
		textColumn("x_Namespace", func(r *row) string { return r.Namespace }),
		textColumn("x_Reason", func(r *row) string { return r.Reason }),
		textColumn("x_StatementId", func(r *row) string { return r.statement.ID() }),
		textColumn("x_Status", func(r *row) string { return r.statement.Status() }),
		textColumn("x_Team", func(r *row) string { return r.Team }),
	}
}

func (r *focusRow) byKind(charge, correction, adjustment string) string {
	switch r.Kind {
	case model.ChargeLine:
		return charge
	case model.CorrectionLine:
		return correction
	}
	return adjustment
}

func (r *focusRow) ifCharge(value string) string { return r.byKind(value, "", "") }

// ifTenant is null on a transfer, which splits nothing, and on the remainder that is nobody's.
func (r *focusRow) ifTenant(value string) string {
	if model.IsBucket(r.Namespace) && model.IsBucket(r.Team) {
		return ""
	}
	return r.byKind(value, value, "")
}

func (r *focusRow) issuer() string { return cmp.Or(r.statement.Config.Finance.Issuer, defaultIssuer) }

func (r *focusRow) description() string {
	origin := "Kubernetes control plane of cluster " + r.Cluster
	return r.byKind(origin, origin, "Transfer between teams: "+r.Reason)
}

func (r *focusRow) chargePeriod() model.Interval { return r.basis().Period }

func (r *focusRow) method() string {
	method := "kubetoll-driver-pools"
	if basis := r.basis(); basis.Pricing == model.RateCard {
		method = "kubetoll-rate-card"
	} else if basis.Pools.Method == model.MeasuredMethod {
		method = "kubetoll-measured-pools"
	}
	return r.byKind(method, method, "")
}

func (r *focusRow) listCost() number {
	if r.Kind != model.ChargeLine {
		return r.cost()
	}
	return exact(r.hourlyPrice.Decimal.Mul(r.hours.Decimal))
}

// methodDetails is null on a correction, whose ratio would have to be negative.
func (r *focusRow) methodDetails() string {
	return r.ifCharge(`{"Elements":[{"AllocatedRatio":` + r.ratio.String() + `,"UsageUnit":"` + r.Driver.Spec().FocusUnit +
		`","UsageQuantity":` + r.Quantity.String() + `}]}`)
}

func (r *focusRow) teamTags() map[string]string {
	return map[string]string{"team": r.Team, "cost_center": r.CostCenter}
}

// originTags may name the team only on a transfer: split rows repeat their origin's tags.
func (r *focusRow) originTags() string {
	all := map[string]string{}
	if r.Kind == model.AdjustmentLine {
		all = r.teamTags()
	}
	all["cluster"] = r.Cluster
	return tags(all)
}

func tags(values map[string]string) string {
	prefixed := map[string]string{}
	for key, value := range values {
		if value != "" {
			prefixed[tagPrefix+key] = value
		}
	}
	// A map of strings cannot fail to encode.
	text, _ := json.Marshal(prefixed)
	return string(text)
}
