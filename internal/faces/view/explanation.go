package view

import (
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
)

type explainedJSON struct {
	Subject  model.Filter `json:"subject"`
	From     time.Time    `json:"from"`
	To       time.Time    `json:"to"`
	Currency string       `json:"currency"`
	Cost     string       `json:"cost"`
	// Posted is Cost with the corrections and adjustments in Booked.
	Posted    string             `json:"posted"`
	Rows      []poolJSON         `json:"rows"`
	Owners    []ownerJSON        `json:"owners"`
	Evidence  model.ByteEvidence `json:"evidence"`
	Requests  []topRequestJSON   `json:"requests"`
	Booked    []bookedJSON       `json:"booked"`
	Change    *changeJSON        `json:"change"`
	Months    []monthJSON        `json:"months"`
	Notes     []string           `json:"notes"`
	Range     rangeJSON          `json:"range"`
	CPU       cpuJSON            `json:"cpu"`
	Estimated bool               `json:"estimated,omitempty"`
}

type poolJSON struct {
	Cluster      string          `json:"cluster"`
	Month        model.Month     `json:"month"`
	Driver       model.Driver    `json:"driver"`
	Unit         string          `json:"unit"`
	PoolQuantity json.Number     `json:"pool_quantity"`
	PoolCost     string          `json:"pool_cost"`
	UnitPrice    decimal.Decimal `json:"unit_price"`
	Quantity     json.Number     `json:"quantity"`
	Cost         string          `json:"cost"`
	Range        rangeJSON       `json:"range"`
}

type rangeJSON struct {
	Low  string `json:"low"`
	High string `json:"high"`
}

type cpuJSON struct {
	Seconds    json.Number     `json:"cpu_seconds"`
	Evidence   cpuEvidenceJSON `json:"evidence"`
	AllSeconds json.Number     `json:"all_cpu_seconds"`
	// Fit is null if no CPU was measured.
	Fit   *fitJSON   `json:"fit"`
	Calls []callJSON `json:"calls"`
}

type fitJSON struct {
	Measured    float64 `json:"measured_cpu_seconds"`
	Explained   float64 `json:"explained_cpu_seconds"`
	Covered     float64 `json:"covered_seconds"`
	EtcdCovered float64 `json:"etcd_covered_seconds"`
	Closeness   float64 `json:"closeness"`
}

type callJSON struct {
	Verb       string      `json:"verb"`
	Resource   string      `json:"resource"`
	Requests   json.Number `json:"requests"`
	CPUSeconds json.Number `json:"cpu_seconds"`
}

func newCPUJSON(use *model.CPUUse, top int) cpuJSON {
	out := cpuJSON{
		Seconds: cpuSeconds(use.Own.Total()), Evidence: newCPUEvidenceJSON(use.Own), AllSeconds: cpuSeconds(use.All),
		Calls: listOf(first(use.Calls, top), func(c model.CallUse) callJSON {
			return callJSON{c.Verb, c.Resource, json.Number(c.Of(model.RequestsDriver).String()), cpuSeconds(c.CPUMicros)}
		}),
	}
	if f := &use.Fit; f.Measured > 0 {
		out.Fit = &fitJSON{sixPlaces(f.Measured), sixPlaces(f.Explained), sixPlaces(f.Covered), sixPlaces(f.EtcdCovered), sixPlaces(f.Closeness())}
	}
	return out
}

// first keeps all for a top of zero.
func first[Element any](elements []Element, top int) []Element {
	return elements[:min(cmp.Or(top, len(elements)), len(elements))]
}

type ownerJSON struct {
	Cluster   string      `json:"cluster"`
	Namespace string      `json:"namespace"`
	Team      string      `json:"team"`
	Percent   json.Number `json:"percent"`
	From      time.Time   `json:"from"`
	To        time.Time   `json:"to"`
	Reason    string      `json:"reason"`
}

type topRequestJSON struct {
	Caller string `json:"caller"`
	// User is the caller's logged name, or its stable one if it has several.
	User          string      `json:"user"`
	Verb          string      `json:"verb"`
	Resource      string      `json:"resource"`
	Requests      json.Number `json:"requests"`
	ResponseBytes int64       `json:"response_bytes"`
	CPUSeconds    json.Number `json:"cpu_seconds"`
	Cost          string      `json:"cost"`
}

type bookedJSON struct {
	Cluster string         `json:"cluster"`
	Month   model.Month    `json:"month"`
	Kind    model.LineKind `json:"kind"`
	Amends  model.Month    `json:"amends"`
	Reason  string         `json:"reason"`
	Cost    string         `json:"cost"`
}

type changeJSON struct {
	From        time.Time `json:"from"`
	To          time.Time `json:"to"`
	Previous    string    `json:"previous"`
	Total       string    `json:"total"`
	OwnUsage    string    `json:"own_usage"`
	OthersUsage string    `json:"others_usage"`
	Bill        string    `json:"bill"`
	Owner       string    `json:"owner"`
	usageChangeJSON
	Callers []callerChangeJSON `json:"callers"`
	Drivers []driverChangeJSON `json:"drivers"`
}

// driverChangeJSON's growths are parts of the earlier figure: 0.1 is a tenth more.
type driverChangeJSON struct {
	Driver     model.Driver    `json:"driver"`
	Quantity   json.Number     `json:"previous_quantity"`
	UnitPrice  decimal.Decimal `json:"previous_unit_price"`
	BillGrowth float64         `json:"bill_growth"`
	LoadGrowth float64         `json:"load_growth"`
}

type usageChangeJSON struct {
	AtPreviousPrices string `json:"at_previous_prices"`
	UsageChange      string `json:"usage_change"`
}

type callerChangeJSON struct {
	Caller   string `json:"caller"`
	Previous string `json:"previous"`
	Cost     string `json:"cost"`
	usageChangeJSON
}

// ExplanationJSON writes an explanation with its top kinds of request, or all for zero.
func ExplanationJSON(w io.Writer, e *model.Explanation, top int) error {
	money, number := e.Currency.Format, func(d decimal.Decimal) json.Number { return json.Number(d.String()) }
	bounds := func(r model.CostRange) rangeJSON { return rangeJSON{money(r.Low), money(r.High)} }
	out := explainedJSON{
		Subject: e.Subject, From: e.Period.From.Time(), To: e.Period.To.Time(), Currency: e.Currency.Code(),
		Cost: money(e.Total.Cost), Posted: money(e.Posted()), Evidence: e.Evidence, Months: monthsJSON(e.Months), Notes: append([]string{}, e.Notes...),
		Range: bounds(e.Range), CPU: newCPUJSON(&e.CPU, top), Estimated: e.Estimated,
		Rows: listOf(e.Pools, func(p model.PoolShare) poolJSON {
			return poolJSON{
				p.Cluster, p.Month, p.Driver, p.Driver.Unit(), number(p.PoolQuantity), money(p.PoolCost), p.UnitPrice,
				number(p.Quantity), money(p.Cost), bounds(p.Range),
			}
		}),
		Owners: listOf(e.Owners, func(o model.OwnerMatch) ownerJSON {
			return ownerJSON{o.Cluster, o.Namespace, o.Team, number(o.Percent), o.Period.From.Time(), o.Period.To.Time(), o.Reason}
		}),
		Requests: listOf(first(e.Rows, top), func(r model.ReportRow) topRequestJSON {
			return topRequestJSON{r.Values[0], cmp.Or(e.Users[r.Values[0]], r.Values[0]), r.Values[1], r.Values[2], number(r.Of(model.RequestsDriver)), r.Bytes, cpuSeconds(r.CPUMicros), money(r.Cost)}
		}),
		Booked: listOf(e.Booked, func(b model.Booking) bookedJSON {
			return bookedJSON{b.Cluster, b.Month, b.Kind, b.Amends, b.Reason, money(b.Cost)}
		}),
	}
	if c := e.Change; c != nil {
		isUnmetered := func(p model.PoolChange) bool { return string(p.Driver) == model.Unmetered }
		out.Change = &changeJSON{
			c.Before.From.Time(), c.Before.To.Time(), money(c.Previous), money(e.Total.Cost - c.Previous),
			money(c.OwnUsage), money(c.OthersUsage), money(c.Bill), money(c.Owner),
			usageChangeJSON{money(c.AtPreviousPrices), money(c.AtPreviousPrices - c.Previous)},
			listOf(slices.Concat(c.Shrank, c.Grew), func(c model.CallerChange) callerChangeJSON {
				return callerChangeJSON{c.User, money(c.Previous), money(c.Cost), usageChangeJSON{money(c.AtPreviousPrices), money(c.UsageChange())}}
			}),
			listOf(slices.DeleteFunc(slices.Clone(c.Pools), isUnmetered), func(p model.PoolChange) driverChangeJSON {
				// These come from floats, whose last digits mean nothing.
				price := p.UnitPrice.Round(6 - int32(p.UnitPrice.NumDigits()) - p.UnitPrice.Exponent())
				return driverChangeJSON{p.Driver, number(p.Quantity.Round(6)), price, sixPlaces(p.BillChange), sixPlaces(p.LoadChange)}
			}),
		}
	}
	return writeJSON(w, out)
}
