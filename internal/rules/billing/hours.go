package billing

import (
	"slices"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// hours sorts a period's quarter-hours by whether their hour holds a request. Counting quarters keeps the
// shares exact where a clock change of half an hour leaves a month with a broken hour.
type hours struct {
	metered, unmetered []model.Micros
	// future is how many quarters are in hours that have not begun and hold no request.
	// They end the unmetered ones, unless the bill is by the hour and so does not cover them yet.
	future int
}

const quartersPerHour = int(model.Hour / model.Quarter)

func sortHours(period model.Interval, active []model.Micros, now model.Micros) hours {
	hourOf := func(quarter model.Micros) int { return int((quarter - period.From) / model.Hour) }
	metered, count := make([]bool, max(0, hourOf(period.To))+1), 0
	for _, quarter := range active {
		if period.Contains(quarter) && !metered[hourOf(quarter)] {
			metered[hourOf(quarter)], count = true, count+quartersPerHour
		}
	}
	h := hours{metered: make([]model.Micros, 0, count)}
	for quarter := period.From; quarter < period.To; quarter += model.Quarter {
		if metered[hourOf(quarter)] {
			h.metered = append(h.metered, quarter)
			continue
		}
		h.unmetered = append(h.unmetered, quarter)
		if period.From+model.Micros(hourOf(quarter))*model.Hour > now {
			h.future++
		}
	}
	if slices.Equal(h.metered, active) { // As in any busy cluster. A fleet's month then takes much less memory.
		h.metered = active
	}
	return h
}

// runsOf joins quarter-hours that follow each other.
func runsOf(quarters []model.Micros) (runs []model.Interval) {
	for _, quarter := range quarters {
		if len(runs) == 0 || runs[len(runs)-1].To != quarter {
			runs = append(runs, model.Interval{From: quarter})
		}
		runs[len(runs)-1].To = quarter + model.Quarter
	}
	return runs
}

func wholeHours(quarters int) int { return (quarters + quartersPerHour - 1) / quartersPerHour }

// timeLabel is the value of the day or hour dimension.
func timeLabel(dimension model.Dimension, at model.Micros, zone *time.Location) string {
	if dimension == model.DimDay {
		return string(model.DateOf(at, zone))
	}
	local := at.Time().In(zone)
	return local.Add(-time.Duration(local.Minute()) * time.Minute).Format(time.RFC3339)
}

// timeCuts lists the instants in a period at which the day or hour dimension changes.
func timeCuts(dimension model.Dimension, period model.Interval, zone *time.Location) []model.Micros {
	// Two instants have the same label if they have the same key.
	type key struct{ step, offset int }
	keyOf := func(at model.Micros) key {
		_, offset := at.Time().In(zone).Zone()
		local := at + model.Micros(offset)*model.Second
		if dimension == model.DimDay {
			return key{step: int(local / model.Day)}
		}
		return key{int(local / model.Hour), offset}
	}
	var cuts []model.Micros
	previous := keyOf(period.From)
	for quarter := period.From; quarter < period.To; quarter += model.Quarter {
		if next := keyOf(quarter); next != previous {
			cuts, previous = append(cuts, quarter), next
		}
	}
	return cuts
}

// overlap returns the time that two intervals share. Its From is not before its To if they share none.
func overlap(a, b model.Interval) model.Interval {
	return model.Interval{From: max(a.From, b.From), To: min(a.To, b.To)}
}
