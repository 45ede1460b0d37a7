package console

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// chart is stacked columns over time. Its lengths are parts of the plot, from 0 to 1, so it fits any width.
type chart struct {
	Title   string
	Series  []chartSeries
	Ticks   []chartTick
	Columns []chartColumn
	// Marks are the first few, before so many MoreMarks.
	Marks     []chartMark
	MoreMarks int
	// least is how high the axis reaches, if the values do not.
	least float64
}

type chartSeries struct {
	Name string
	// Color is a class of the style sheet.
	Color string
}

type chartTick struct {
	Y     float64
	Label string
}

// chartMark is something that happened in a column's time. Kind is a class of the style sheet.
type chartMark struct{ Kind, When, Text, Link string }

type chartColumn struct {
	// Name heads the tooltip, Label stands under the axis, and Link is optional.
	Name, Label, Link string
	// values has one for each series.
	values []float64
	Marks  []chartMark

	Total                     string
	BarLeft, BarWidth, Middle float64
	// Labelled columns show their Label, and Minor ones only on a wide screen.
	Labelled, Minor bool
	// Segments are from the top down.
	Segments []chartSegment
}

type chartSegment struct {
	chartSeries
	Value     string
	Y, Height float64
}

const chartLabels = 12

// TooltipLeft says that the tooltip opens to the left, to stay on the page.
func (c chartColumn) TooltipLeft() bool { return c.Middle > 0.5 }

// layOut scales the columns' values. value words one for the tooltip, and tick for the axis.
func (c *chart) layOut(value, tick func(float64) string) {
	highest := c.least
	for _, column := range c.Columns {
		highest = max(highest, sum(column.values))
	}
	step := roundStep(highest / 5)
	steps := max(math.Ceil(highest/step-1e-9), 1)
	for i := 0.0; i <= steps; i++ {
		c.Ticks = append(c.Ticks, chartTick{Y: 1 - i/steps, Label: tick(i * step)})
	}
	slot := 1 / float64(len(c.Columns))
	every := (len(c.Columns) + chartLabels - 1) / chartLabels
	for i := range c.Columns {
		column := &c.Columns[i]
		column.Middle = (float64(i) + 0.5) * slot
		column.BarWidth = min(slot*0.74, 0.08)
		column.BarLeft = column.Middle - column.BarWidth/2
		column.Labelled, column.Minor = i%every == 0, i%(3*every) != 0 && len(c.Columns) > 4
		column.Total = value(sum(column.values))
		top := 1.0
		for s, amount := range column.values {
			if height := amount / (steps * step); height > 0 {
				top -= height
				column.Segments = append(column.Segments, chartSegment{chartSeries: c.Series[s], Value: value(amount), Y: top, Height: height})
			}
		}
		slices.Reverse(column.Segments)
	}
}

// roundStep is the least of 1, 2 and 5 times a power of ten that reaches rough.
func roundStep(rough float64) float64 {
	if rough <= 0 {
		return 1
	}
	power := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= rough {
			return factor * power
		}
	}
	return 10 * power
}

func sum(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}

// sparkline is the points of a line in a box of 100 by 20, whose top stands for highest.
func sparkline(values []float64, highest float64) string {
	var points strings.Builder
	for i, value := range values {
		fmt.Fprintf(&points, "%.1f,%.1f ", 100*float64(i)/float64(max(len(values)-1, 1)), 19-18*value/max(highest, 1))
	}
	return points.String()
}
