package export

import (
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// line is a line with the statement that it is on.
type line struct {
	*model.StatementLine
	statement *model.Statement
}

func linesOf(c *model.Chargeback) []line {
	var lines []line
	for i := range c.Statements {
		statement := &c.Statements[i]
		for j := range statement.Lines {
			lines = append(lines, line{&statement.Lines[j], statement})
		}
	}
	return lines
}

func (l *line) cost() number { return amount(l.Cost, l.statement.Config.Currency) }

func lineColumns(c *model.Chargeback) []column[line] {
	columns := []column[line]{
		textColumn("month", func(l *line) string { return string(l.Month) }),
		textColumn("cluster", func(l *line) string { return l.Cluster }),
		textColumn("team", func(l *line) string { return l.Team }),
		textColumn("cost_center", func(l *line) string { return l.CostCenter }),
		textColumn("namespace", func(l *line) string { return l.Namespace }),
		textColumn("driver", func(l *line) string { return string(l.Driver) }),
		numberColumn("quantity", func(l *line) number { return exact(l.Quantity) }),
		numberColumn("unit_price", func(l *line) number { return exact(l.UnitPrice) }),
		numberColumn("cost", (*line).cost),
		textColumn("amends", func(l *line) string { return string(l.Amends) }),
		textColumn("currency", func(l *line) string { return l.statement.Config.Currency.Code() }),
		textColumn("unit", (*line).unit),
		textColumn("kind", func(l *line) string { return string(l.Kind) }),
		textColumn("account", func(l *line) string { return l.Account }),
		textColumn("reason", func(l *line) string { return l.Reason }),
		textColumn("statement_id", func(l *line) string { return l.statement.ID() }),
		textColumn("status", func(l *line) string { return l.statement.Status() }),
	}
	// A file of statements from before methods were recorded keeps the bytes that finance has filed.
	if slices.ContainsFunc(c.Statements, func(s model.Statement) bool { return s.Pools.Method != "" }) {
		columns = append(columns, textColumn("method", (*line).method))
	}
	return columns
}

func (l *line) unit() string {
	if l.Kind == model.AdjustmentLine {
		return ""
	}
	return l.Driver.Unit()
}

func (l *line) basis() *model.Basis { return l.statement.BasisOf(l.StatementLine) }

func (l *line) method() string {
	if l.Kind == model.AdjustmentLine {
		return ""
	}
	return l.basis().Method()
}
