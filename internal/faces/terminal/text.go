package terminal

import (
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/kubetoll/kubetoll/internal/model"
)

// wrapText breaks a paragraph to a terminal's width, with later lines indented under the first. Zero means no limit.
func wrapText(lead, paragraph string, width int) string {
	lines := []string{lead}
	for word := range strings.FieldsSeq(paragraph) {
		last := &lines[len(lines)-1]
		switch {
		case len(*last) == len(lead):
			*last += word
		case width > 0 && text.StringWidth(*last+" "+word) > width:
			lines = append(lines, strings.Repeat(" ", len(lead))+word)
		default:
			*last += " " + word
		}
	}
	return strings.Join(lines, "\n")
}

// changeText writes an amount with its sign.
func changeText(currency model.Currency, amount model.Money) string {
	if amount > 0 {
		return "+" + currency.Grouped(amount)
	}
	return currency.Grouped(amount)
}

// shareBar draws a fraction of width cells, to an eighth of a cell.
func shareBar(fraction float64, width int) string {
	eighths := int(math.Ceil(fraction * float64(8*width)))
	bar := strings.Repeat("█", eighths/8)
	if eighths%8 > 0 {
		bar += string([]rune(" ▏▎▍▌▋▊▉")[eighths%8])
	}
	return bar
}

// Printable escapes what a terminal would act on, and line breaks. Names in an audit log are chosen by clients.
func Printable(text string) string {
	var out strings.Builder
	for _, c := range text {
		if unicode.IsGraphic(c) {
			out.WriteRune(c)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(c), "'"))
		}
	}
	return out.String()
}

// PrintableLines is Printable for a message of several lines.
func PrintableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i := range lines {
		lines[i] = Printable(lines[i])
	}
	return strings.Join(lines, "\n")
}

// describePeriod names a period in a heading, to the minute unless it is whole days or months.
func describePeriod(period model.Interval, zone *time.Location) string {
	first, last := model.MonthOf(period.From, zone), model.MonthOf(period.To-1, zone)
	from, to := period.From.Time().In(zone), period.To.Time().In(zone)
	switch {
	case period == first.Interval(zone):
		return from.Format("January 2006")
	case period == model.Interval{From: first.Interval(zone).From, To: last.Interval(zone).To}:
		return from.Format("January 2006") + " to " + (period.To - 1).Time().In(zone).Format("January 2006")
	case model.DateOf(period.From, zone) == model.DateOf(period.To, zone):
		return from.Format("2006-01-02 15:04") + " to " + to.Format("15:04 MST")
	}
	return from.Format("2006-01-02 15:04") + " to " + to.Format("2006-01-02 15:04 MST")
}

// counted puts a number before a noun. An empty plural is the regular one.
func counted(n int64, one, several string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(min(n, 2)), one, several)
}
