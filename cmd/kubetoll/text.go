package main

import (
	"fmt"
	"math"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/kubetoll/kubetoll/internal/model"
)

func isUnprintable(c rune) bool { return !unicode.IsGraphic(c) }

// jsonString quotes a text. Unlike encoding/json, it also escapes the controls beyond ASCII that a terminal acts on.
func jsonString(value string) string {
	quoted := append(make([]byte, 0, len(value)+2), '"')
	for _, c := range value {
		switch {
		case c == '"' || c == '\\':
			quoted = append(quoted, '\\', byte(c))
		case isUnprintable(c):
			for _, unit := range utf16.AppendRune(nil, c) {
				quoted = fmt.Appendf(quoted, `\u%04x`, unit)
			}
		default:
			quoted = utf8.AppendRune(quoted, c)
		}
	}
	return string(append(quoted, '"'))
}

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

// moneyText writes an amount with thousands separators.
func moneyText(currency model.Currency, amount model.Money) string {
	plain := currency.Format(max(amount, -amount))
	grouped := humanize.Comma(currency.Decimal(max(amount, -amount)).IntPart())
	if point := strings.IndexByte(plain, '.'); point >= 0 {
		grouped += plain[point:]
	}
	if amount < 0 {
		return "-" + grouped
	}
	return grouped
}

// changeText is moneyText with a sign.
func changeText(currency model.Currency, amount model.Money) string {
	if amount > 0 {
		return "+" + moneyText(currency, amount)
	}
	return moneyText(currency, amount)
}

// quantityText writes an amount of a driver's unit, without the unit's name unless it is bytes.
func quantityText(driver model.Driver, quantity float64) string {
	switch {
	case quantity == 0:
		return "-"
	case driver == model.BytesDriver:
		return model.Measure{Value: math.Ceil(quantity), Unit: model.InBytes}.String()
	case driver == model.StorageDriver:
		return model.Measure{Value: math.Ceil(quantity), Unit: model.InBytes}.String() + "·h"
	case quantity >= 10:
		return humanize.Commaf(math.Round(quantity))
	case quantity < 0.1:
		return "<0.1"
	}
	return humanize.Ftoa(math.Round(quantity*10) / 10)
}

func percentText(share float64) string {
	if share > 0 && share < 0.0005 {
		return "<0.1%"
	}
	return fmt.Sprintf("%.1f%%", 100*share)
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
