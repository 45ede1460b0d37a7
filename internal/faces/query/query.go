// Package query reads what a user asks for, from the text of flags or parameters. What it refuses is a model.Mistake.
package query

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/export"
)

// Period chooses the time and the bill that costs are shown for. Each text may be empty.
type Period struct{ Month, From, To, Bill string }

// Check refuses what no time zone or currency would make right, so that it needs no configuration.
func (p Period) Check() error {
	if p.Month != "" && p.From+p.To != "" {
		return model.Mistakef("give either --month, or --from and --to")
	}
	if bill, err := model.ParseDecimal(cmp.Or(p.Bill, "0")); err != nil {
		return model.Mistakef("--bill: %w", err)
	} else if bill.IsNegative() {
		return model.Mistakef("--bill: %s is negative", p.Bill)
	}
	// If only one bound has an offset, their order depends on the zone.
	if _, err := p.times(time.FixedZone("", -12*3600)); err != nil {
		_, err = p.times(time.FixedZone("", 14*3600))
		return err
	}
	return nil
}

// Report reads it in the configuration's time zone and currency.
func (p Period) Report(config *model.Config) (query model.ReportQuery, err error) {
	zone, err := config.Location()
	if err := cmp.Or(err, p.Check()); err != nil {
		return query, err
	}
	if query, err = p.times(zone); err != nil {
		return query, err
	}
	if p.Bill != "" {
		bill, err := config.Currency.Parse(p.Bill)
		if err != nil {
			return query, model.Mistakef("--bill: %w", err)
		}
		query.Bill = &bill
	}
	return query, nil
}

func (p Period) times(zone *time.Location) (query model.ReportQuery, err error) {
	if p.Month != "" {
		if query.Month, err = model.ParseMonth(p.Month); err != nil {
			return query, model.Mistakef("--month: %w", err)
		}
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
	return query, nil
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
	if date, err := model.ParseDate(text); err == nil {
		return clamp(date.Start(zone)), nil
	}
	for _, separator := range []string{"T", " "} {
		for _, clock := range []string{"15:04:05Z07:00", "15:04Z07:00", "15:04:05", "15:04"} {
			if t, err := time.ParseInLocation(time.DateOnly+separator+clock, text, zone); err == nil {
				return clamp(model.MicrosOf(t)), nil
			}
		}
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
	return query.Month.Interval(zone), err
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

// Month reads YYYY-MM.
func Month(text string) (model.Month, error) {
	month, err := model.ParseMonth(text)
	if err != nil {
		return "", model.Mistakef("%w", err)
	}
	return month, nil
}

// Dimensions reads a grouping. A name may have hyphens for its underscores.
func Dimensions(names []string) ([]model.Dimension, error) {
	var dimensions []model.Dimension
	for _, name := range names {
		dimension, err := model.ParseDimension(strings.ReplaceAll(strings.TrimSpace(name), "-", "_"))
		if err != nil {
			return nil, model.Mistakef("--by: %w", err)
		}
		if !slices.Contains(dimensions, dimension) {
			dimensions = append(dimensions, dimension)
		}
	}
	return dimensions, nil
}

// Kinds reads the names of kinds of finding.
func Kinds(names []string) (kinds []model.FindingKind, err error) {
	for _, name := range names {
		if !slices.Contains(KindNames(), name) {
			return nil, model.Mistakef("--kind %.70q: use %s", name, strings.Join(KindNames(), ", "))
		}
		kinds = append(kinds, model.FindingKind(name))
	}
	return kinds, nil
}

// KindNames lists what Kinds accepts.
func KindNames() (names []string) {
	for _, kind := range model.FindingKinds() {
		names = append(names, string(kind))
	}
	return names
}

// Closing reads the month to close, which may be left out, and the earlier ones to amend.
func Closing(args, amend []string) (month model.Month, amended []model.Month, err error) {
	if len(args)+len(amend) == 0 {
		return "", nil, model.Mistakef("name the month to close, such as 2026-11")
	}
	if len(args) > 0 {
		if month, err = Month(args[0]); err != nil {
			return "", nil, err
		}
	}
	for _, text := range amend {
		earlier, err := model.ParseMonth(text)
		if err != nil {
			return "", nil, model.Mistakef("--amend: %w", err)
		}
		if month != "" && earlier >= month {
			return "", nil, model.Mistakef("--amend %s: the statement of %s corrects only earlier months", earlier, month)
		}
		amended = append(amended, earlier)
	}
	return month, slices.Compact(slices.Sorted(slices.Values(amended))), nil
}

// Planned reads a count, rate or size of a planned cluster.
func Planned(input model.SizeInput, text string) (float64, error) {
	value, err := strconv.ParseFloat(text, 64)
	if bytes, bytesErr := humanize.ParseBytes(text); input == model.DataSize && bytesErr == nil {
		value, err = float64(bytes), nil
	}
	if err != nil || !(value >= 0 && value <= 1e15) {
		return 0, errors.New("give a number from 0 to 10^15")
	}
	return value, nil
}

// FormatOfFile tells an export's format by its name.
func FormatOfFile(name string) model.ExportFormat {
	// The longer endings of journal and focus come after csv's.
	for _, format := range slices.Backward(model.ExportFormats()) {
		if strings.HasSuffix(strings.ToLower(name), export.Extension(format)) {
			return format
		}
	}
	return model.CSV
}
