package invoice

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
)

// row is the one that a table last gave. Its strings may be parts of a long one.
type row struct {
	*layout
	cells []string

	month model.Month
	used  model.Interval

	times   memo[string, model.Micros]
	months  memo[model.Micros, model.Month]
	tagSets memo[string, tags]
}

// memo remembers what many rows repeat, in bounded memory.
type memo[K comparable, V any] map[K]V

func (m *memo[K, V]) put(key K, value V) {
	if *m == nil || len(*m) >= 10_000 {
		*m = memo[K, V]{}
	}
	(*m)[key] = value
}

// cell returns a field's first column that has a value.
func (r *row) cell(f field) (text string, column int) {
	for _, at := range r.at[f] {
		if text := strings.TrimSpace(r.cells[at]); text != "" && text != "NULL" && text != "null" {
			return text, at
		}
	}
	return "", -1
}

func (r *row) text(f field) string {
	text, _ := r.cell(f)
	return text
}

func (r *row) blame(f field, err error) error {
	_, at := r.cell(f)
	if at < 0 {
		return fmt.Errorf("%s is empty", r.header[r.at[f][0]])
	}
	return fmt.Errorf("%s: %w", r.header[at], err)
}

// isData is false for a header that joined files repeat, and for a spreadsheet's total.
func (r *row) isData() bool {
	if start, at := r.cell(startField); at >= 0 && start == strings.TrimSpace(r.header[at]) {
		return false
	}
	return r.text(serviceField) != "" || r.text(meterField) != "" || r.text(resourceField) != "" || r.text(descriptionField) != "" ||
		!slices.ContainsFunc(r.cells, func(cell string) bool { return strings.Contains(strings.ToLower(cell), "total") })
}

// read checks what every row must have, whether or not it is a control plane's.
func (r *row) read() (err error) {
	if number, err := strconv.ParseFloat(r.text(costField), 64); err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		if _, err := r.amount(costField); err != nil {
			return err
		}
	}
	if r.used.From, err = r.time(startField); err != nil {
		return err
	}
	r.used.From = r.used.From.Floor(model.Hour)
	if r.used.To = r.used.From + model.Hour; r.text(endField) != "" {
		end, err := r.time(endField)
		if err != nil {
			return err
		}
		r.used.To = max(r.used.To, (end + model.Hour - 1).Floor(model.Hour))
	} else if r.used.From%model.Day == 0 {
		r.used.To = r.used.From + model.Day
	}
	return r.readMonth()
}

// readMonth goes by the invoice, so that a refund for March on April's does not pass for all of March's export.
func (r *row) readMonth() error {
	at := r.used.From
	if r.text(periodField) != "" {
		start, err := r.time(periodField)
		if err != nil {
			return err
		}
		// A month begins in the provider's zone. Periods that begin on another day go by their usage.
		if start += 14 * model.Hour; start.Time().Day() == 1 {
			at = start
		}
	}
	month, known := r.months[at]
	if !known {
		month = model.MonthOf(at, time.UTC)
		r.months.put(at, month)
	}
	r.month = month
	return nil
}

func (r *row) time(f field) (model.Micros, error) {
	text := r.text(f)
	if at, known := r.times[text]; known {
		return at, nil
	}
	t, err := parseTime(text, r.name == azureFormat)
	if err == nil && (t.Year() < 2000 || t.Year() > 2099) {
		err = fmt.Errorf("%.70q is not in this century", text)
	}
	if err != nil {
		return 0, r.blame(f, err)
	}
	r.times.put(strings.Clone(text), model.MicrosOf(t))
	return model.MicrosOf(t), nil
}

var slashedDate = regexp.MustCompile(`^\d\d?/\d\d?/\d{4}$`)

// parseTime takes UTC where no offset is given, as the providers do. Azure's dates have the month first.
func parseTime(text string, monthFirst bool) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, "200601", "2006-01"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	text = text[:min(len(text), 80)]
	written, valid := model.SplitTime(text)
	switch {
	case written.Date == "":
		written.Date = text
	case !valid:
		return time.Time{}, fmt.Errorf("%.70q is no time of day", text)
	case written.NamesZone:
		return time.Time{}, fmt.Errorf("%.70q names its time zone, which may mean several: export in UTC, or with an offset", text)
	}
	if !monthFirst || !slashedDate.MatchString(written.Date) {
		date, err := model.ParseDate(written.Date)
		return date.Start(time.UTC).Time().Add(written.Clock), err
	}
	day, err := time.Parse("1/2/2006", written.Date)
	if err != nil {
		return day, fmt.Errorf("%.70q is not month/day/year, as Azure writes it", text)
	}
	return day.Add(written.Clock), nil
}

func (r *row) amount(f field) (decimal.Decimal, error) {
	amount, err := r.parseAmount(r.text(f))
	if err != nil {
		return amount, r.blame(f, err)
	}
	return amount, nil
}

func (r *row) parseAmount(text string) (decimal.Decimal, error) {
	if plain, err := model.ParseDecimal(text); err == nil {
		return plain, nil
	}
	if inner, bracketed := strings.CutPrefix(text, "("); bracketed && strings.HasSuffix(inner, ")") {
		// Accountants write a credit so.
		text = "-" + strings.TrimSuffix(inner, ")")
	}
	typed, err := model.ParseAmount(text)
	if err == nil && r.currency().CheckUnit(typed.Unit) != nil {
		err = fmt.Errorf("%.70q is not in the row's currency, %s", text, r.currency())
	}
	return typed.Decimal, err
}

// currency may be any text. AWS bills in dollars unless it says otherwise.
func (r *row) currency() model.Currency {
	if !r.has(currencyField) {
		return "USD"
	}
	return model.Currency(strings.ToUpper(r.text(currencyField)))
}

// chargeType is what kind of line a row is.
type chargeType int

const (
	usageCharge chargeType = iota
	// A creditCharge is a credit, discount, refund or adjustment.
	creditCharge
	taxCharge
	// A coveredCharge and a reservedCharge are usage that a commitment has paid for.
	coveredCharge
	reservedCharge
	// A negatedCharge takes back the list price of a coveredCharge, which is not counted in the first place.
	negatedCharge
)

func (r *row) chargeType() chargeType {
	text := r.text(typeField)
	if text == "Usage" || text == "regular" || text == "" {
		if r.text(commitmentField) != "" {
			return coveredCharge
		}
		return usageCharge
	}
	switch name := bare(text); {
	case name == "tax":
		return taxCharge
	case name == "savingsplannegation" && r.has(planField):
		return negatedCharge
	case name == "savingsplancoveredusage", r.text(commitmentField) != "":
		return coveredCharge
	case name == "discountedusage":
		return reservedCharge
	case hasAny(name, "credit", "refund", "discount", "adjustment", "rounding", "negation"):
		return creditCharge
	}
	return usageCharge
}

// cost returns what the row charges, and the credits beside that.
func (r *row) cost(kind chargeType) (cost, credits decimal.Decimal, err error) {
	from := costField
	switch net := r.text(netField); {
	case kind == coveredCharge && r.text(planField) != "":
		from = planField
	case kind == reservedCharge && r.text(reservedField) != "":
		from = reservedField
	// Where usage is net, the discounts' own rows are zero. Usage that is zero has no net price.
	case net != "" && (kind == creditCharge || strings.Trim(net, "0.") != ""):
		from = netField
	}
	cost, err = r.amount(from)
	credits, creditsErr := r.credits()
	return cost, credits, cmp.Or(err, creditsErr)
}

// credits adds up Google's, which are a JSON list, a repeated column or one number.
func (r *row) credits() (sum decimal.Decimal, err error) {
	text := r.text(creditsField)
	amounts := strings.Split(text, listSeparator)
	if strings.HasPrefix(text, "[") {
		var list []struct{ Amount json.Number }
		if err := json.Unmarshal([]byte(text), &list); err != nil {
			return sum, r.blame(creditsField, errors.New("is not a JSON list of credits with amounts"))
		}
		amounts = nil
		for _, credit := range list {
			amounts = append(amounts, credit.Amount.String())
		}
	}
	for _, text := range slices.DeleteFunc(amounts, func(text string) bool { return text == "" }) {
		amount, err := r.parseAmount(text)
		if err != nil {
			return sum, r.blame(creditsField, err)
		}
		sum = sum.Add(amount)
	}
	return sum, nil
}

func hasAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
