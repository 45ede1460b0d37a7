package terminal

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/faces/ask"
	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Explanation prints how a subject's cost came about, with its top kinds of request.
func (p Printer) Explanation(e *model.Explanation, format string, top int) error {
	defer p.Notes(e.Notes...)
	if format == "json" {
		return view.ExplanationJSON(p.Out, e, top)
	}
	return explanationText{Explanation: e, out: p.Out, zone: p.Zone}.write(top)
}

// explanationText prints an explanation as a few small tables.
type explanationText struct {
	*model.Explanation
	out  io.Writer
	zone *time.Location
}

func (e explanationText) write(top int) error {
	heading := e.Subject.Subject() + ", " + describePeriod(shownPeriod(e.Period, e.Months), e.zone)
	if e.Priced {
		heading += ": " + e.money(e.Total.Cost) + " " + e.Currency.Code()
	}
	if e.Estimated {
		heading += " (estimated)"
	}
	fmt.Fprintln(e.out, Printable(strings.ToUpper(heading[:1])+heading[1:]))
	if e.Range.Low != e.Range.High {
		e.paragraph(fmt.Sprintf("Some quantities are estimates. Were all known exactly, the cost would lie between %s and %s, nine times in ten.",
			e.money(e.Range.Low), e.money(e.Range.High)))
	}
	return errors.Join(
		e.section("Who owns what", e.owners(top)),
		e.section("Quantity × unit price, in each pool", e.pools()),
		e.section("Also posted with these charges", e.booked()),
		e.cpu(top),
		e.section("How response bytes are known", e.evidence()),
		e.section("The requests that cost most", e.requests(top)),
		e.section("Why the cost changed", e.change()),
		e.section("Usage alone, at the earlier prices", e.usageChange(top)),
	)
}

func (e explanationText) section(title string, table grid) error {
	if len(table.rows) == 0 {
		return nil
	}
	fmt.Fprintf(e.out, "\n%s\n", title)
	return table.write(e.out)
}

func (e explanationText) paragraph(text string) {
	fmt.Fprintln(e.out, wrapText("", text, terminalWidth(e.out)))
}

func (e explanationText) money(amount model.Money) string {
	if !e.Priced {
		return "-"
	}
	return e.Currency.Grouped(amount)
}

// place names a row's cluster and month, as far as the explanation has several.
func (e explanationText) place(cluster string, month model.Month) (prefix string) {
	var clusters, months bool
	for i := range e.Months {
		clusters, months = clusters || e.Months[i].Cluster != cluster, months || month != "" && e.Months[i].Month != month
	}
	if clusters {
		prefix += cluster + " "
	}
	if months {
		prefix += string(month) + " "
	}
	return prefix
}

func (e explanationText) owners(top int) grid {
	table := grid{columns: []gridColumn{{title: "namespace"}, {title: "team"}, {title: "part", figure: true}, {title: "when", whole: true}, {title: "by"}}}
	for i, owner := range e.Owners {
		// A shared caller works for every namespace.
		if top > 0 && i == max(top, ask.DefaultRows) {
			table.add(fmt.Sprintf("… %d more", len(e.Owners)-i))
			break
		}
		when := "throughout"
		if owner.Period != e.Period {
			when = describePeriod(owner.Period, e.zone)
		}
		table.add(e.place(owner.Cluster, "")+owner.Namespace, owner.Team, owner.Percent.Round(2).String()+"%", when, owner.Reason)
	}
	return table
}

func (e explanationText) pools() grid {
	table := grid{columns: []gridColumn{
		{title: "pool"}, {title: "amount", figure: true}, {title: "all usage", figure: true},
		{title: "unit price", figure: true}, {title: "own usage", figure: true}, {title: "cost", figure: true},
	}}
	for _, pool := range e.Pools {
		table.add(e.place(pool.Cluster, pool.Month)+string(pool.Driver), e.money(pool.PoolCost), pool.Driver.Spec().Text(pool.PoolQuantity),
			unitPriceText(pool.Driver, pool.UnitPrice), pool.Driver.Spec().Text(pool.Quantity), e.money(pool.Cost))
	}
	table.total = []string{"Total", "", "", "", "", e.money(e.Total.Cost)}
	return table
}

func unitPriceText(driver model.Driver, price decimal.Decimal) string {
	if price.IsZero() {
		return "-"
	}
	amount, unit := driver.Spec().PricePer(price)
	return amount + "/" + unit
}

func (e explanationText) booked() grid {
	table := grid{columns: []gridColumn{{title: "kind", whole: true}, {title: "reason"}, {title: "amount", figure: true}}}
	for _, booking := range e.Booked {
		kind := string(booking.Kind)
		if booking.Amends != "" {
			kind += " of " + string(booking.Amends)
		}
		table.add(e.place(booking.Cluster, booking.Month)+kind, booking.Reason, changeText(e.Currency, booking.Cost))
	}
	table.total = []string{"Posted in all", "", e.money(e.Posted())}
	return table
}

func (e explanationText) evidence() grid {
	table := grid{columns: []gridColumn{{title: "evidence"}, {title: "bytes", figure: true}, {title: "share", figure: true}, {title: "from", whole: true}}}
	add := func(evidence model.Evidence, bytes int64, source string) {
		if bytes > 0 {
			table.add(string(evidence), model.Quantities{Bytes: bytes}.Text(model.BytesDriver), model.ShareText(float64(bytes)/float64(e.Evidence.Total())), source)
		}
	}
	add(model.Measured, e.Evidence.Measured, "each response's trace span")
	add(model.Calibrated, e.Evidence.Calibrated, "the totals in the apiserver's metrics")
	add(model.Modelled, e.Evidence.Modelled, "object counts and typical sizes")
	return table
}

func (e explanationText) requests(top int) grid {
	if len(e.Rows) == 0 {
		return grid{}
	}
	table := reportGrid(&e.Report, top, 0)
	table.total = nil
	return table
}

func (e explanationText) change() grid {
	table := grid{columns: []gridColumn{{title: "cause", whole: true}, {title: "amount", figure: true}}}
	if c := e.Change; c != nil {
		table.add(describePeriod(c.Before, e.zone), e.money(c.Previous))
		if c.Owner != 0 {
			table.add("a change of owner", changeText(e.Currency, c.Owner))
		}
		table.add("own usage", changeText(e.Currency, c.OwnUsage))
		table.add("others' usage", changeText(e.Currency, c.OthersUsage))
		table.add("the bill, or prices", changeText(e.Currency, c.Bill))
		table.total = []string{describePeriod(e.Period, e.zone), e.money(e.Total.Cost)}
	}
	return table
}

// usageChange is what a fix saved, or growth added, whatever the bill and the others did.
func (e explanationText) usageChange(top int) grid {
	table := grid{columns: []gridColumn{{title: "caller"}, {title: "before", figure: true}, {title: "now", figure: true}, {title: "change", figure: true}}}
	if e.Change == nil {
		return table
	}
	row := func(c model.CallerChange) []string {
		return []string{cmp.Or(c.User, "-"), e.money(c.Previous), e.money(c.AtPreviousPrices), changeText(e.Currency, c.UsageChange())}
	}
	rest := model.CallerChange{User: "Total", Previous: e.Change.Previous, AtPreviousPrices: e.Change.AtPreviousPrices}
	table.total = row(rest)
	for _, callers := range [][]model.CallerChange{e.Change.Shrank, e.Change.Grew} {
		for _, c := range callers[:min(len(callers), cmp.Or(top, len(callers)))] {
			table.add(row(c)...)
			rest.Previous, rest.AtPreviousPrices = rest.Previous-c.Previous, rest.AtPreviousPrices-c.AtPreviousPrices
		}
	}
	if rest.User = "all others"; len(table.rows) > 0 && (rest.Previous != 0 || rest.AtPreviousPrices != 0) {
		table.add(row(rest)...)
	}
	return table
}
