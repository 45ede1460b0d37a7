package console

import (
	"cmp"
	"fmt"
	"html/template"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/kubetoll/kubetoll/internal/model"
)

func templateFuncs() template.FuncMap {
	return template.FuncMap{
		"money": money, "signed": signed, "change": changeOf, "percent": model.ShareText, "comma": comma, "bytes": bytesText, "cpu": cpuText,
		"callName": callName, "abs": func(amount model.Money) model.Money { return max(amount, -amount) },
		"plural": func(count int, noun string) string { return english.Plural(count, noun, "") },
		"join":   strings.Join, "length": length, "width": width, "prose": prose, "sentence": sentence, "bucketMeaning": bucketMeaning,
		"words": func(name any) string { return strings.ReplaceAll(fmt.Sprint(name), "_", " ") },
	}
}

// money writes an amount for reading: "$1,873.20", "1,873.20 CHF".
func money(currency model.Currency, amount model.Money) string {
	sign := ""
	if amount < 0 {
		sign, amount = "−", -amount
	}
	return sign + withCurrency(currency, currency.Grouped(amount))
}

func withCurrency(currency model.Currency, number string) string {
	if symbol, known := map[string]string{"USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹"}[currency.Code()]; known {
		return symbol + number
	}
	return number + "\u00a0" + currency.Code()
}

func comma(n int64) string { return humanize.Comma(n) }

func bytesText(bytes int64) string { return model.Quantities{Bytes: bytes}.Text(model.BytesDriver) }

func cpuText(micros int64) string { return model.Quantities{CPUMicros: micros}.Text(model.CPUDriver) }

// signed writes a difference.
func signed(currency model.Currency, amount model.Money) string {
	if amount > 0 {
		return "+" + money(currency, amount)
	}
	return money(currency, amount)
}

// fineMoney writes an amount in whole units to three figures, or to the minor unit if that is finer.
func fineMoney(currency model.Currency, amount float64) string {
	decimals := int(currency.Decimals())
	if amount > 0 {
		decimals = min(max(decimals, 2-int(math.Floor(math.Log10(amount)))), 12)
	}
	return withCurrency(currency, strconv.FormatFloat(amount, 'f', decimals, 64))
}

// change is a difference from an earlier cost. Direction is a class of the style sheet.
type change struct{ Amount, Percent, Direction string }

func changeOf(currency model.Currency, difference, previous model.Money) change {
	c := change{Amount: signed(currency, difference), Direction: direction(difference)}
	switch {
	case difference == 0:
	case previous > 0:
		c.Percent = relative(float64(difference) / float64(previous))
	case previous == 0:
		c.Percent = "new"
	}
	return c
}

func direction(difference model.Money) string {
	return [...]string{"down", "level", "up"}[cmp.Compare(difference, 0)+1]
}

// relative writes a change that is given as a part of what was.
func relative(part float64) string {
	if part < 0 {
		return "−" + model.ShareText(-part)
	}
	return "+" + model.ShareText(part)
}

// sentence makes one of an error's text.
func sentence(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(text[size:], ".") + "."
}

// matches reports whether the texts hold each word of a search, in any letter case.
func matches(search string, texts ...string) bool {
	all := strings.ToLower(strings.Join(texts, " "))
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(search)), func(word string) bool { return !strings.Contains(all, word) })
}

// length writes the time between two instants.
func length(from, to model.Micros) string {
	d := time.Duration(max(to-from, 0)) * time.Microsecond
	switch {
	case d < time.Second:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	case d < 2*time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0f min", d.Minutes())
	case d < 48*time.Hour:
		return fmt.Sprintf("%.0f h", d.Hours())
	}
	return fmt.Sprintf("%.0f days", d.Hours()/24)
}

// width is an SVG length for a part of a whole.
func width(part float64) string {
	if math.IsNaN(part) {
		part = 0
	}
	return fmt.Sprintf("%.2f%%", 100*min(max(part, 0), 1))
}

// isBucket reports whether a name stands for cost without an owner, such as (platform).
func isBucket(name string) bool { return strings.HasPrefix(name, "(") }

func bucketMeaning(name string) string {
	return map[string]string{
		model.Platform: "the control plane's own work", model.Unassigned: "no owner", model.Unlogged: "left out by the audit policy",
		model.Unmetered: "hours without data", model.Idle: "paid for and not used",
	}[name]
}

// prose sets what stands between backticks as code.
func prose(text string) template.HTML {
	parts := strings.Split(template.HTMLEscapeString(text), "`")
	for i := 1; i < len(parts)-1; i += 2 {
		parts[i] = "<code>" + parts[i] + "</code>"
	}
	return template.HTML(strings.Join(parts, ""))
}
