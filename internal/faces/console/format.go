package console

import (
	"fmt"
	"html/template"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/kubetoll/kubetoll/internal/model"
)

func templateFuncs() template.FuncMap {
	return template.FuncMap{
		"money": money, "percent": model.ShareText, "comma": comma, "monthName": monthName,
		"join": strings.Join, "length": length, "width": width, "prose": prose, "bucketMeaning": bucketMeaning,
		"words": func(input model.SizeInput) string { return strings.ReplaceAll(string(input), "_", " ") },
		"newestFirst": func(months []model.Month) []model.Month {
			return slices.SortedFunc(slices.Values(months), func(a, b model.Month) int { return strings.Compare(string(b), string(a)) })
		},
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

func monthName(month model.Month) string {
	return month.Interval(time.UTC).From.Time().Format("January 2006")
}

// length writes the time between two instants.
func length(from, to model.Micros) string {
	d := time.Duration(to-from) * time.Microsecond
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
