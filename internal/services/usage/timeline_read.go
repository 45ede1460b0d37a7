package usage

import (
	"cmp"
	"context"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// maxHoursAtOnce and maxClustersAtOnce bound the memory of the timelines that are read together.
const maxHoursAtOnce, maxClustersAtOnce = 50_000, 128

// eachGroup reads the timelines of the histories' stretches, as many at a time as fit.
func (s *Service) eachGroup(ctx context.Context, histories []model.History, visit func([]*timeline) error) error {
	if len(histories) == 0 {
		return nil
	}
	frozen, err := readFrozenTimes(ctx, s.store)
	for err == nil && len(histories) > 0 {
		var group []*timeline
		for hours := 0; len(histories) > 0 && len(group) < maxClustersAtOnce && hours < maxHoursAtOnce; histories = histories[1:] {
			stretch := histories[0].Stretch
			if open := frozen[stretch.Cluster].firstOpen(stretch.From); open > stretch.From {
				stretch.From = open
			} else { // A weak copy in the hour before may have been hidden.
				stretch.From = (stretch.From - model.Hour).Floor(model.Day)
			}
			stretch.To = (stretch.To + model.Day - 1).Floor(model.Day)
			group = append(group, &timeline{Stretch: stretch, frozenTime: frozen[stretch.Cluster]})
			hours += min(histories[0].Hours, int(max(0, stretch.To-stretch.From)/model.Hour))
		}
		if err = s.fill(ctx, group); err == nil {
			err = visit(group)
		}
	}
	return err
}

// eachTimeline visits the timeline of each of the given clusters, or of all that have facts. A bound that is zero is open.
func (s *Service) eachTimeline(ctx context.Context, clusters []string, period model.Interval, visit func(*timeline)) error {
	histories, err := s.historiesWithin(ctx, clusters, period)
	if err != nil {
		return err
	}
	return s.eachGroup(ctx, histories, func(group []*timeline) error {
		for _, t := range group {
			visit(t)
		}
		return nil
	})
}

func (s *Service) historiesWithin(ctx context.Context, clusters []string, period model.Interval) (histories []model.History, err error) {
	// For a month or two, guessing that every hour has facts is cheaper than counting through all history.
	const shortPeriod = 64 * model.Day
	if len(clusters) > 0 && period.To != 0 && period.To-period.From < shortPeriod {
		for _, cluster := range clusters {
			histories = append(histories, model.History{Stretch: model.Stretch{Cluster: cluster, Interval: period}, Hours: int(shortPeriod / model.Hour)})
		}
		return histories, nil
	}
	histories, err = s.store.Fleet().Histories(ctx, clusters)
	for i := range histories {
		h := &histories[i]
		h.From, h.To = max(h.From, period.From), min(h.To, cmp.Or(period.To, h.To))
	}
	return histories, err
}

func (s *Service) fill(ctx context.Context, group []*timeline) error {
	now, stretches := model.MicrosOf(s.now()), make([]model.Stretch, len(group))
	for i, t := range group {
		stretches[i] = model.Stretch{Cluster: t.Cluster, Interval: model.Interval{From: t.From - model.Day, To: t.To + model.Hour}}
	}
	records, err := s.store.Fleet().Slots(ctx, stretches, (now - model.HourGrace).Floor(model.Hour))
	if err != nil {
		return err
	}
	for _, t := range group {
		t.now, t.rules = now, s.inForce.Get().Rules()
		t.enter(records[t.Cluster])
	}
	return nil
}

func (t *timeline) enter(records *model.SlotRecords) {
	t.changes, t.runs = make(map[model.Slot]model.Change, len(records.Changes)), make(map[model.Slot]model.Run, len(records.Runs))
	for _, run := range records.Runs {
		if run.Start < t.From-model.Day {
			t.opening = []model.Run{run}
		} else {
			t.runs[run.Slot] = run
		}
	}
	t.behind, t.spelt = map[model.Slot]bool{}, map[*model.Rules][]byte{}
	t.hours = make([]model.Micros, 0, len(records.Changes))
	for _, change := range records.Changes {
		if t.changes[change.Slot] = change; change.Grain != model.ByHour {
			continue
		}
		if t.hours = append(t.hours, change.Start); change.Facts != t.runs[change.Slot].Facts {
			t.behind[change.Slot] = true
		}
		if change.Kinds.Has(model.InventoryFacts) {
			t.inventoried = append(t.inventoried, change.Start)
		}
	}
	slices.Sort(t.hours)
	slices.Sort(t.inventoried)
	t.shown = records.Runs[:0] // They are all in the map by now.
	for _, hour := range t.hours {
		t.shown = t.appendShown(t.shown, hour)
	}
}
