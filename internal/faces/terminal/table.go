package terminal

import (
	"io"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"
)

const (
	gridGap = "  "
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

// grid is a plain table that fits itself to a terminal. It makes every cell Printable.
type grid struct {
	columns []gridColumn
	rows    [][]string
	// total, if set, follows the rows below a rule.
	total []string
}

func (g *grid) add(cells ...string) { g.rows = append(g.rows, cells) }

func (g *grid) write(w io.Writer) error {
	titles := make([]string, len(g.columns))
	for i, column := range g.columns {
		titles[i] = strings.ToUpper(column.title)
	}
	rows := append([][]string{titles}, g.rows...)
	if g.total != nil {
		rows = append(rows, g.total)
	}
	widths := make([]int, len(g.columns))
	for _, row := range rows {
		for i := range row {
			row[i] = Printable(row[i])
			widths[i] = max(widths[i], text.StringWidth(row[i]))
		}
	}
	g.fit(widths, terminalWidth(w))

	var out strings.Builder
	for r, row := range rows {
		if g.total != nil && r == len(rows)-1 {
			out.WriteString(strings.Repeat("─", lineWidth(widths)) + "\n")
		}
		cells := make([]string, len(row))
		for i, cell := range row {
			cell = shorten(cell, widths[i])
			padding := strings.Repeat(" ", widths[i]-text.StringWidth(cell))
			if cells[i] = cell + padding; g.columns[i].figure {
				cells[i] = padding + cell
			}
		}
		out.WriteString(strings.TrimRight(strings.Join(cells, gridGap), " ") + "\n")
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func lineWidth(widths []int) int {
	total := len(gridGap) * (len(widths) - 1)
	for _, width := range widths {
		total += width
	}
	return total
}

// fit narrows the widest names until the lines fit. A limit of zero is none.
func (g *grid) fit(widths []int, limit int) {
	for limit > 0 && lineWidth(widths) > limit {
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
