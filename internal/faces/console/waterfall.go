package console

import (
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// waterfall leads from one total to another in steps, each of which begins where the last ended.
type waterfall struct {
	currency model.Currency
	Bars     []waterfallBar
	Change   change
	// Forecasts is set if the last total is one.
	Forecasts bool
}

type waterfallBar struct {
	// ID is empty for a total. Direction is a class of the style sheet.
	ID, Name, Detail, Amount, Direction string
	from, to                            model.Money
	// Left and Width place the bar, and End is where the next one begins. They are parts of the plot, from 0 to 1.
	Left, Width, End float64
}

func (w *waterfall) total(name string, amount model.Money) {
	w.Bars = append(w.Bars, waterfallBar{Name: name, Amount: money(w.currency, amount), Direction: "total", to: amount})
}

func (w *waterfall) step(id, name, detail string, amount model.Money) {
	from := w.Bars[len(w.Bars)-1].to
	w.Bars = append(w.Bars, waterfallBar{
		ID: id, Name: name, Detail: detail, Amount: signed(w.currency, amount), Direction: direction(amount), from: from, to: from + amount,
	})
}

// Largest names the step that moves most, or is empty if none does.
func (w *waterfall) Largest() (name string) {
	var most model.Money
	for _, bar := range w.Bars {
		if moved := max(bar.to-bar.from, bar.from-bar.to); bar.ID != "" && moved > most {
			name, most = strings.ToLower(bar.Name), moved
		}
	}
	return name
}

func (w *waterfall) layOut() *waterfall {
	var lowest, highest model.Money
	for _, bar := range w.Bars {
		lowest, highest = min(lowest, bar.to), max(highest, bar.to)
	}
	place := func(amount model.Money) float64 { return float64(amount-lowest) / float64(max(highest-lowest, 1)) }
	for i := range w.Bars {
		bar := &w.Bars[i]
		bar.Left, bar.End = place(min(bar.from, bar.to)), place(bar.to)
		bar.Width = place(max(bar.from, bar.to)) - bar.Left
	}
	first, last := w.Bars[0].to, w.Bars[len(w.Bars)-1].to
	w.Change = changeOf(w.currency, last-first, first)
	return w
}
