package terminal

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Bills lists each month's bill, and where it came from.
func (p Printer) Bills(bills []model.ListedBill, format string) error {
	if len(bills) == 0 {
		defer p.Notes("No month has requests or an imported bill. `kubetoll bills import` reads your provider's billing export.")
	}
	if format == "json" {
		return view.BillsJSON(p.Out, bills)
	}
	table := grid{columns: []gridColumn{
		{title: "month", whole: true}, {title: "cluster"}, {title: "bill", figure: true}, {title: "currency", whole: true},
		{title: "audit logs", figure: true}, {title: "from"},
	}}
	for _, bill := range bills {
		amount, logs := "-", "-"
		if bill.Source != "" {
			amount = bill.Currency.Grouped(bill.Amount)
		}
		if item, found := bill.Items[model.AuditDriver]; found {
			logs = amountText(bill.Currency, item)
		}
		table.add(string(bill.Month), bill.Cluster, amount, bill.Currency.Code(), logs, describeBillSource(&bill))
	}
	return table.writeAny(p.Out)
}

func amountText(currency model.Currency, amount decimal.Decimal) string {
	if money, err := currency.Money(amount.Round(currency.Decimals())); err == nil {
		return currency.Grouped(money)
	}
	return amount.StringFixed(currency.Decimals())
}

func describeBillSource(bill *model.ListedBill) string {
	text := cmp.Or(map[model.BillSource]string{
		model.TypedBill: "typed amount", model.RatedBill: "configured rates", model.PostedBill: "closed statement",
		model.EstimatedBill: "estimated from " + string(bill.EstimatedFrom),
	}[bill.Source], "no bill")
	export := bill.Imported
	switch {
	case export == nil:
		return text
	case bill.Source == model.ExportedBill:
		return describeExport(export)
	case export.Currency.Code() == bill.Currency.Code() && export.Total().Equal(bill.Currency.Decimal(bill.Amount)):
		return text + ", as in " + describeExport(export)
	}
	return fmt.Sprintf("%s; the export says %s %s", text, amountText(export.Currency, export.Total()), export.Currency.Code())
}

func describeExport(bill *model.ImportedBill) string {
	text := bill.Format
	if len(bill.Files) > 0 {
		text += ", " + path.Base(bill.Files[0])
	}
	if len(bill.Files) > 1 {
		text += " and more"
	}
	if bill.StopsShort(bill.Month) {
		text += ", up to " + string(bill.LastDay())
	}
	return text
}

// ImportedBills prints what an import matched, and what looked like a control plane and matched no cluster.
func (p Printer) ImportedBills(result *model.BillImport, format string, dryRun bool) error {
	defer p.remarkOnBills(result, dryRun)
	if format == "json" {
		return view.BillImportJSON(p.Out, result)
	}
	fmt.Fprintf(p.Out, "Read %s of %s, and found %s in %s.\n", counted(result.Rows, "row", ""), counted(int64(result.Files), "file", ""),
		counted(int64(len(result.Changes)), "bill", ""), result.Currency.Code())
	if len(result.Changes) > 0 {
		fmt.Fprintln(p.Out)
		if err := changesGrid(result).write(p.Out); err != nil {
			return err
		}
	}
	if len(result.LeftOut) == 0 {
		return nil
	}
	const most = 30
	fmt.Fprint(p.Out, "\nThese look like a control plane's rows, and are in no bill:\n")
	for _, cost := range result.LeftOut[:min(len(result.LeftOut), most)] {
		line := fmt.Sprintf("%s, %s %s: %s", cost.What, amountText(cost.Currency, cost.Amount), cost.Currency.Code(), cost.Reason)
		fmt.Fprintln(p.Out, wrapText("  "+string(cost.Month)+"  ", Printable(line), terminalWidth(p.Out)))
	}
	if more := len(result.LeftOut) - most; more > 0 {
		fmt.Fprintf(p.Out, "  %d more: see --format json.\n", more)
	}
	return nil
}

func changesGrid(result *model.BillImport) *grid {
	kinds := slices.DeleteFunc(model.CostKinds(), func(kind model.CostKind) bool {
		return !slices.ContainsFunc(result.Changes, func(c model.BillChange) bool { return !c.Bill.Kinds[kind].IsZero() })
	})
	credited := slices.ContainsFunc(result.Changes, func(c model.BillChange) bool { return !c.Bill.Credits.IsZero() })
	table := &grid{columns: []gridColumn{{title: "month", whole: true}, {title: "cluster"}}}
	for _, kind := range kinds {
		table.columns = append(table.columns, gridColumn{title: string(kind), figure: true})
	}
	if table.columns = append(table.columns, gridColumn{title: "total", figure: true}); credited {
		table.columns = append(table.columns, gridColumn{title: "after credits of", figure: true})
	}
	table.columns = append(table.columns, gridColumn{title: "result", whole: true})
	amount := func(amount decimal.Decimal) string {
		if amount.IsZero() {
			return "-"
		}
		return amountText(result.Currency, amount)
	}
	for _, change := range result.Changes {
		bill := &change.Bill
		cells := []string{string(bill.Month), bill.Cluster}
		for _, kind := range kinds {
			cells = append(cells, amount(bill.Kinds[kind]))
		}
		if cells = append(cells, amountText(result.Currency, bill.Total())); credited {
			cells = append(cells, amount(bill.Credits.Neg()))
		}
		table.add(append(cells, describeOutcome(&change))...)
	}
	return table
}

func describeOutcome(change *model.BillChange) string {
	text := string(change.Outcome)
	if before := change.Before; before != nil && change.Outcome != model.BillUnchanged {
		text += " " + amountText(before.Currency, before.Total())
	}
	if change.Bill.StopsShort(change.Bill.Month) && change.Outcome != model.BillKept {
		text += ", up to " + string(change.Bill.LastDay())
	}
	return text
}

func (p Printer) remarkOnBills(result *model.BillImport, dryRun bool) {
	p.Notes(result.Notes...)
	for _, change := range result.Changes {
		which := fmt.Sprintf("%s for %s", change.Bill.Cluster, change.Bill.Month)
		switch {
		case change.Outcome == model.BillKept:
			p.Warnf("the bill of %s stays, since it came from an export that covers more of the month (%s); --force replaces it", which, describeExport(change.Before))
		case change.Outcome == model.BillRemoved:
			p.Warnf("the bill of %s is removed, since this export of its account has no row for it", which)
		case change.Typed:
			p.Notes(fmt.Sprintf("The amount typed for %s wins over the export. Remove it from the configuration to use this one.", which))
		case change.Closed && change.Outcome != model.BillUnchanged:
			p.Notes(fmt.Sprintf("The statement of %s is closed. The next close posts any difference as a correction.", which))
		}
	}
	if len(result.Changes)+len(result.LeftOut) == 0 {
		p.Warnf("no row is a managed control plane's; rules under clusters.NAME.bill.match pick a self-managed one's")
	}
	if dryRun {
		p.Notes("This was a dry run, and nothing is stored.")
	}
}

// ForgotBill confirms that an import is taken back.
func (p Printer) ForgotBill(key model.ClusterMonth, closed bool) error {
	_, err := fmt.Fprintf(p.Out, "Forgot the imported bill of %s for %s.\n", Printable(key.Cluster), key.Month)
	if closed {
		p.Notes("The month is closed, and its statement keeps the bill that it has.")
	}
	return err
}
