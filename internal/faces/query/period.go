package query

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Previous asks to compare with as much time, just before.
const Previous = "previous"

// Period chooses the time and the bill that costs are shown for. Each text may be empty.
type Period struct {
	// Month may also be a quarter, a year or a range of months.
	Month, From, To, Bill string
	// Compare is Previous, what Month may be, a day, or a From and a To with two dots between.
	Compare string
}

// Check refuses what no time zone or currency would make right, so that it needs no configuration.
func (p Period) Check() error {
	if p.Month != "" && p.From+p.To != "" {
		return model.Mistakef("give either --month, or --from and --to")
	}
	if p.Compare != "" && p.Month+p.From == "" {
		return model.Mistakef("--compare needs a period to compare: give --period, or --from")
	}
	// In yen, 1,873 has one meaning.
	if bill, err := model.ParseAmount(cmp.Or(p.Bill, "0")); err != nil && !errors.Is(err, model.ErrAmbiguous) {
		return model.Mistakef("--bill: %w", err)
	} else if bill.IsNegative() || strings.HasPrefix(p.Bill, "-") && err != nil {
		return model.Mistakef("--bill: %s is negative", p.Bill)
	}
	// If only one bound has an offset, their order depends on the zone.
	if _, err := p.times(&model.Finance{}, time.FixedZone("", -12*3600)); err != nil {
		_, err = p.times(&model.Finance{}, time.FixedZone("", 14*3600))
		return err
	}
	return nil
}

// Report reads it in the configuration's time zone, fiscal year and currency.
func (p Period) Report(config *model.Config) (query model.ReportQuery, err error) {
	zone, err := config.Location()
	if err := cmp.Or(err, p.Check()); err != nil {
		return query, err
	}
	if query, err = p.times(&config.Finance, zone); err != nil {
		return query, err
	}
	if query.Posted = true; p.Bill != "" {
		bill, err := config.Currency.Parse(p.Bill)
		if err != nil {
			return query, model.Mistakef("--bill: %w", err)
		}
		query.Bill = &bill
	}
	return query, nil
}

func (p Period) times(finance *model.Finance, zone *time.Location) (query model.ReportQuery, err error) {
	if p.Month != "" {
		months, err := finance.ParseMonths(p.Month)
		if err != nil {
			return query, model.Mistakef("--month: %w", err)
		}
		query.SetMonths(months)
	}
	if query.Period.From, err = Bound("--from", p.From, zone); err != nil {
		return query, err
	}
	if query.Period.To, err = Bound("--to", p.To, zone); err != nil {
		return query, err
	}
	if p.To != "" && query.Period.To <= query.Period.From {
		return query, model.Mistakef("--to %s is not after --from %s: the period leaves --to out", p.To, p.From)
	}
	query.Compare, err = Comparison(p.Compare, finance, zone)
	return query, err
}

// Comparison reads a Period's Compare. It is nil for an empty text.
func Comparison(text string, finance *model.Finance, zone *time.Location) (*model.Comparison, error) {
	if text = strings.TrimSpace(text); text == "" {
		return nil, nil
	} else if strings.EqualFold(text, Previous) {
		return &model.Comparison{}, nil
	} else if months, err := finance.ParseMonths(text); err == nil {
		return &model.Comparison{Months: months}, nil
	} else if day, err := model.ParseDate(text); err == nil {
		return &model.Comparison{Period: day.Interval(zone)}, nil
	}
	first, end, _ := strings.Cut(text, "..")
	from, fromErr := Bound("--compare", first, zone)
	to, toErr := Bound("--compare", end, zone)
	switch err := cmp.Or(fromErr, toErr); {
	case errors.Is(err, model.ErrAmbiguous):
		return nil, err
	case from == 0 || to <= from:
		return nil, model.Mistakef("--compare: %.70q is not a period: write %s, 2026-10, 2026-Q3, 2025, or 2026-11-01..2026-11-15, which leaves its end out", text, Previous)
	}
	return &model.Comparison{Period: model.Interval{From: from, To: to}}, nil
}

// Months reads a month, a quarter, a year or a range of months.
func Months(text string, config *model.Config) (model.Months, error) {
	months, err := config.Finance.ParseMonths(text)
	if err != nil {
		return months, model.Mistakef("%w", err)
	}
	return months, nil
}

// Bound reads one end of a period. It is zero, and so open, for an empty text.
func Bound(flag, text string, zone *time.Location) (model.Micros, error) {
	if text == "" {
		return 0, nil
	}
	// A time beyond those that facts may carry selects the same as the limit does.
	clamp := func(t model.Micros) model.Micros { return min(max(t, model.EarliestTime), model.LatestTime) }
	if t, isRelative := relative(text, time.Now()); isRelative {
		return clamp(t), nil
	}
	written, hasClock := model.SplitTime(strings.ToUpper(strings.Join(strings.Fields(text), " ")))
	day, err := model.ParseDate(cmp.Or(written.Date, text))
	switch {
	case errors.Is(err, model.ErrAmbiguous):
		return 0, model.Mistakef("%s: %w", flag, err)
	case err == nil && written.Date == "":
		return clamp(day.Start(zone)), nil
	case err == nil && hasClock && !written.NamesZone:
		if written.Zoned {
			zone = time.UTC
		}
		// As nanoseconds, the clock is still read off the wall, whatever daylight saving does that day.
		year, month, date := day.Start(time.UTC).Time().Date()
		return clamp(model.MicrosOf(time.Date(year, month, date, 0, 0, 0, int(written.Clock), zone))), nil
	}
	return 0, model.Mistakef("%s: %.70q is not a time: write 2026-11-01, 2026-11-01T14:00, 2026-11-01T14:00:00Z, or -5m for five minutes ago", flag, text)
}

// Interval reads only the time. A bound that is zero is open.
func (p Period) Interval(config *model.Config) (model.Interval, error) {
	query, err := p.Report(config)
	if err != nil || query.Month == "" {
		return query.Period, err
	}
	zone, err := config.Location()
	return query.Months().Interval(zone), err
}

// Findings asks about one cluster, or all. Without a start or a window, that is the newest day, or less of a busy one.
func (p Period) Findings(config *model.Config, cluster string, window time.Duration) (model.FindingsQuery, error) {
	asked, err := p.Report(config)
	if err != nil {
		return model.FindingsQuery{}, err
	}
	query := model.FindingsQuery{Cluster: cluster, Window: model.Micros(window.Microseconds()), Bill: asked.Bill}
	if query.Period, err = p.Interval(config); query.Period.From == 0 && query.Window == 0 {
		query.Window, query.Requests = model.DefaultFindingsWindow, model.DefaultFindingsRequests
	}
	return query, err
}
