package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/model"
)

// periodFlags choose the time and the bill that costs are shown for.
type periodFlags struct{ month, from, to, bill string }

func (f *periodFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.month, "month", "", "the `month`, as YYYY-MM (default: all data)")
	flags.StringVar(&f.from, "from", "", "the first `time` included, such as 2026-11-01 or 2026-11-01T14:00")
	flags.StringVar(&f.to, "to", "", "the first `time` left out")
	flags.StringVar(&f.bill, "bill", "", "split this `amount` over the usage found, in place of the configured bill")
	command.MarkFlagsMutuallyExclusive("month", "from")
	command.MarkFlagsMutuallyExclusive("month", "to")
}

// query reads the flags in the configuration's time zone and currency.
func (f *periodFlags) query(config *model.Config) (query model.ReportQuery, err error) {
	zone, err := config.Location()
	if err != nil {
		return query, err
	}
	if f.month != "" {
		if query.Month, err = model.ParseMonth(f.month); err != nil {
			return query, usageErrorf("--month: %w", err)
		}
	}
	if query.Period.From, err = parseBound("--from", f.from, zone); err != nil {
		return query, err
	}
	if query.Period.To, err = parseBound("--to", f.to, zone); err != nil {
		return query, err
	}
	if f.to != "" && query.Period.To <= query.Period.From {
		return query, usageErrorf("--to %s is not after --from %s: the period leaves --to out", f.to, f.from)
	}
	if f.bill != "" {
		bill, err := config.Currency.Parse(f.bill)
		if err != nil {
			return query, usageErrorf("--bill: %w", err)
		}
		if bill < 0 {
			return query, usageErrorf("--bill: %s is negative", f.bill)
		}
		query.Bill = &bill
	}
	return query, nil
}

// parseBound reads one end of a period. It is zero, and so open, for an empty text.
func parseBound(flag, text string, zone *time.Location) (model.Micros, error) {
	if text == "" {
		return 0, nil
	}
	// A time beyond those that facts may carry selects the same as the limit does.
	clamp := func(t model.Micros) model.Micros { return min(max(t, model.EarliestTime), model.LatestTime) }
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
	return 0, usageErrorf("%s: %.70q is not a time: write 2026-11-01, 2026-11-01T14:00 or 2026-11-01T14:00:00Z", flag, text)
}
