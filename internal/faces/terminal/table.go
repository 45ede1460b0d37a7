package terminal

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
)

const (
	columnGap = "  "
	// Names are not shortened below this, even if the lines then wrap.
	narrowestName = 18
)

// gridColumn is a column of a grid. Names are aligned left and may be shortened; figures are aligned right.
type gridColumn struct {
	title  string
	figure bool
	// whole columns are aligned left but never shortened.
	whole bool
}

// grid is the content of a table. go-pretty lays it out, once every cell is printable and the names fit the terminal.
type grid struct {
	columns []gridColumn
	rows    [][]string
	// total, if set, follows the rows below a rule.
	total []string
}

func (g *grid) add(cells ...string) { g.rows = append(g.rows, cells) }

// writeAny writes nothing for a grid without rows.
func (g *grid) writeAny(w io.Writer) error {
	if len(g.rows) == 0 {
		return nil
	}
	return g.write(w)
}

func (g *grid) write(w io.Writer) error {
	writer := table.NewWriter()
	writer.SetStyle(table.Style{
		Box:     table.BoxStyle{MiddleVertical: columnGap, MiddleHorizontal: "─", MiddleSeparator: "──"},
		Options: table.Options{SeparateColumns: true, SeparateFooter: true},
	})
	writer.SuppressTrailingSpaces()
	widths := make([]int, len(g.columns))
	measured := func(cells []string) (row table.Row) {
		for i, cell := range cells {
			cell = Printable(cell)
			row, widths[i] = append(row, cell), max(widths[i], text.StringWidth(cell))
		}
		return row
	}
	var titles []string
	for _, column := range g.columns {
		titles = append(titles, strings.ToUpper(column.title))
	}
	writer.AppendHeader(measured(titles))
	for _, cells := range g.rows {
		writer.AppendRow(measured(cells))
	}
	if g.total != nil {
		writer.AppendFooter(measured(g.total))
	}
	g.fit(widths, terminalWidth(w))
	var configs []table.ColumnConfig
	for i, column := range g.columns {
		align := text.AlignLeft
		if column.figure {
			align = text.AlignRight
		}
		configs = append(configs, table.ColumnConfig{
			Number: i + 1, Align: align, AlignHeader: align, AlignFooter: align, WidthMax: widths[i], WidthMaxEnforcer: shorten,
		})
	}
	writer.SetColumnConfigs(configs)
	_, err := fmt.Fprintln(w, writer.Render())
	return err
}

// fit narrows the widest names until the lines fit. A limit of zero is none.
func (g *grid) fit(widths []int, limit int) {
	excess := len(columnGap)*(len(widths)-1) - limit
	for _, width := range widths {
		excess += width
	}
	for ; limit > 0 && excess > 0; excess-- {
		widest := -1
		for i, column := range g.columns {
			if !column.figure && !column.whole && widths[i] > narrowestName && (widest < 0 || widths[i] > widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			return
		}
		widths[widest]--
	}
}

// shorten cuts out the middle, since Kubernetes names share long beginnings and differ at the end.
func shorten(name string, width int) string {
	if text.StringWidth(name) <= width {
		return name
	}
	take := func(runes []rune, room int) []rune {
		for i, c := range runes {
			if room -= text.RuneWidth(c); room < 0 {
				return runes[:i]
			}
		}
		return runes
	}
	head, backwards := take([]rune(name), width/4), []rune(name)
	slices.Reverse(backwards)
	tail := take(backwards, width-width/4-text.RuneWidth('…'))
	slices.Reverse(tail)
	return string(head) + "…" + string(tail)
}
