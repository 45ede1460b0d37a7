package export

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/xuri/excelize/v2"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	summarySheet = "Summary"
	// The row of the summary that heads the table of teams.
	summaryHeaderRow = 4
	chartedRows      = 15
)

func writeWorkbook(w io.Writer, c *model.Chargeback) (err error) {
	lines := linesOf(c)
	if len(lines) >= excelize.TotalRows {
		return fmt.Errorf("%d lines are more than a worksheet holds: export one cluster at a time, or as csv", len(lines))
	}
	b := newWorkbook(c.Currency())
	defer func() { err = errors.Join(err, b.file.Close()) }()
	b.check(b.file.SetSheetName(b.file.GetSheetName(0), summarySheet))
	b.check(b.file.SetDocProps(&excelize.DocProperties{Title: title(c), Creator: "kubetoll"}))
	b.addSummary(c)
	b.addLines("Lines", lineColumns(c), lines)
	b.addLines("Corrections", lineColumns(c), slices.DeleteFunc(lines, func(l line) bool { return l.Kind == model.ChargeLine }))
	b.addMethod(c)
	if b.err != nil {
		return fmt.Errorf("build the workbook: %w", b.err)
	}
	return b.file.Write(w)
}

func title(c *model.Chargeback) string {
	if c.Team != "" {
		return fmt.Sprintf("Kubernetes control plane, %s: %s", c.Months().Label(), c.Team)
	}
	return fmt.Sprintf("Kubernetes control plane, %s", c.Months().Label())
}

func (b *workbook) addSummary(c *model.Chargeback) {
	heading, totals := "Team", c.Teams()
	if c.Team != "" {
		heading, totals = "Namespace", c.Namespaces()
	}
	// The chart must be there before the sheet is streamed.
	b.addChart(heading, totals)
	b.addSheet(summarySheet, summaryHeaderRow, []float64{30, 15, 17, 15, 15, 17, 10, 3}, func(s *sheet) {
		s.add(styled(s.title, title(c)))
		if c.Closed() {
			s.add(fmt.Sprintf("Closed. Amounts are in %s. The Method sheet says what they rest on.", s.currency.Code()))
		} else {
			s.add(styled(s.warning, fmt.Sprintf("Provisional: the month is not closed, and these amounts in %s may change.", s.currency.Code())))
		}
		s.add()
		s.addHeader([]string{heading, "Cost centre"}, "Charges", "Corrections", "Adjustments", "Total", "Share")
		var sum model.Subtotal
		for _, total := range totals {
			sum.Add(total)
		}
		for _, total := range totals {
			share := float64(total.Total()) / float64(cmp.Or(sum.Total(), 1))
			s.add(total.Name, total.CostCenter, s.amount(s.money, total.Charges), s.amount(s.money, total.Corrections),
				s.amount(s.money, total.Adjustments), s.amount(s.money, total.Total()), styled(s.percent, share))
		}
		s.add(styled(s.totalLabel, "Total"), styled(s.totalLabel, nil), s.amount(s.totalMoney, sum.Charges), s.amount(s.totalMoney, sum.Corrections),
			s.amount(s.totalMoney, sum.Adjustments), s.amount(s.totalMoney, sum.Total()), styled(s.totalLabel, nil))
		s.add()
		s.addClusters(c)
	})
}

func (s *sheet) addClusters(c *model.Chargeback) {
	name := func(cluster string, month model.Month) string {
		if c.LastMonth != "" {
			return string(month) + " " + cluster
		}
		return cluster
	}
	s.addHeader([]string{"Cluster", "Status"}, "Charges", "Corrections", "Adjustments", "Total")
	for i := range c.Statements {
		statement := &c.Statements[i]
		status := statement.Status()
		if len(statement.Forced) > 0 {
			status += ", forced"
		}
		s.add(name(statement.Cluster, statement.Month), status, s.amount(s.money, statement.Sum(model.ChargeLine)), s.amount(s.money, statement.Sum(model.CorrectionLine)),
			s.amount(s.money, statement.Sum(model.AdjustmentLine)), s.amount(s.money, statement.Total))
	}
	for _, open := range c.OpenMonths {
		s.add(name(open.Cluster, open.Month), styled(s.warning, "not closed, and left out"))
	}
	headed := false
	for i := range c.Statements {
		statement := &c.Statements[i]
		if recovery, known := statement.Recovery(); known {
			if !headed {
				s.add()
				s.addHeader([]string{"Rate card", ""}, "Charges", "Bill", "Over/under")
				headed = true
			}
			s.add(name(statement.Cluster, statement.Month), nil, s.amount(s.money, statement.Bill+recovery), s.amount(s.money, statement.Bill), s.amount(s.money, recovery))
		}
	}
}

func (b *workbook) addChart(heading string, totals []model.Subtotal) {
	rows := len(totals)
	if rows == 0 {
		return
	}
	name := fmt.Sprintf("%s totals, in %s", heading, b.currency.Code())
	if rows > chartedRows {
		name, rows = fmt.Sprintf("%s (the highest %d)", name, chartedRows), chartedRows
	}
	// The axis leaves room for a label beyond each end. A label is as wide beside a short bar as beside a long one.
	low, high := b.currency.Decimal(min(totals[rows-1].Total(), 0)).InexactFloat64(), b.currency.Decimal(max(totals[0].Total(), 1)).InexactFloat64()
	room := (high - low) / 4
	if high += room; low < 0 {
		low -= room
	}
	cells := func(column string) string {
		return fmt.Sprintf("%[1]s!$%[2]s$%[3]d:$%[2]s$%[4]d", summarySheet, column, summaryHeaderRow+1, summaryHeaderRow+rows)
	}
	format := excelize.ChartNumFmt{CustomNumFmt: b.moneyFormat()}
	b.check(b.file.AddChart(summarySheet, b.cellName(9, summaryHeaderRow+1), &excelize.Chart{
		Type:  excelize.Bar,
		Title: excelize.ChartTitle{Paragraph: []excelize.RichTextRun{{Text: name, Font: &excelize.Font{Size: 12, Bold: true, Color: accentColour}}}},
		Series: []excelize.ChartSeries{{
			Name: fmt.Sprintf("%s!$F$%d", summarySheet, summaryHeaderRow), Categories: cells("A"), Values: cells("F"),
			Fill: excelize.Fill{Type: "pattern", Pattern: 1, Color: []string{accentColour}},
		}},
		Dimension:  excelize.ChartDimension{Width: 560, Height: uint(120 + 26*rows)},
		Legend:     excelize.ChartLegend{Position: "none"},
		VaryColors: new(false),
		GapWidth:   new(uint(50)),
		XAxis:      excelize.ChartAxis{ReverseOrder: true, TickLabelSkip: 1, TickLabelPosition: excelize.ChartTickLabelLow, Font: excelize.Font{Color: "000000"}},
		YAxis:      excelize.ChartAxis{None: true, Minimum: &low, Maximum: &high},
		PlotArea:   excelize.ChartPlotArea{ShowVal: true, NumFmt: format},
	}))
}

// addLines has the columns of the CSV.
func (b *workbook) addLines(name string, columns []column[line], lines []line) {
	styles := map[string]int{"quantity": b.quantity, "unit_price": b.price, "cost": b.money}
	wide := map[string]float64{"team": 24, "namespace": 26, "driver": 15, "quantity": 24, "unit_price": 17, "cost": 17, "reason": 30, "statement_id": 20}
	widths := make([]float64, len(columns))
	for i, c := range columns {
		widths[i] = max(wide[c.name], 13)
	}
	b.addSheet(name, 1, widths, func(s *sheet) {
		cells := make([]any, len(columns))
		for i, c := range columns {
			cells[i] = styled(s.header, c.name)
			if c.number != nil {
				cells[i] = styled(s.numberHeader, c.name)
			}
		}
		s.add(cells...)
		for l := range lines {
			for i, c := range columns {
				if c.number != nil {
					cells[i] = styled(styles[c.name], c.number(&lines[l]).Decimal.InexactFloat64())
				} else if cells[i] = c.text(&lines[l]); cells[i] == "" {
					cells[i] = nil
				}
			}
			s.add(cells...)
		}
		if len(lines) > 0 {
			s.check(s.stream.AddTable(&excelize.Table{Name: name, Range: "A1:" + s.cellName(len(columns), s.rows)}))
		}
	})
}
