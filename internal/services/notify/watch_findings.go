package notify

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// A finding that was last seen before this comes from a backfill, and is no news.
	recentFinding       = 2 * model.Day
	defaultFindingShare = 0.01
)

type findingWatcher struct {
	*Service
	reviewed *atomic.Bool
	last     changeMark
}

func (w *findingWatcher) look(ctx context.Context, at moment) (*sighting, error) {
	if !w.reviewed.Swap(false) && w.last.equals(markOf(at, 0)) {
		return nil, nil
	}
	since := at.now
	for _, alert := range at.open {
		since = min(since, alert.Start.At-recentFinding)
	}
	w.last = changeMark{}
	history, err := w.diagnose.FindingHistory(ctx, model.HistoryQuery{Period: model.Interval{From: since}})
	if err != nil {
		return nil, err
	}
	w.last = markOf(at, 0)
	seen := &sighting{endings: map[string]model.News{}}
	for _, r := range history.Rows {
		key := "finding/" + r.ID()
		switch _, told := seen.endings[key]; {
		// A team's jump is told as such.
		case r.Muted != "" || r.Kind == model.LoadJumpFinding:
		case !r.Fixed:
			seen.conditions = append(seen.conditions, condition{
				fading: !isDear(&r, at.config.Alerts) || r.LastSeen < at.now-recentFinding,
				Alert:  model.Alert{Key: key, Teams: r.Teams, Cluster: r.Cluster, Caller: r.Caller, Start: model.News{State: "new", Text: newFindingText(&r)}},
			})
		case !told:
			seen.endings[key] = model.News{State: "fixed", Text: fixedFindingText(&r, at)}
		}
	}
	return seen, nil
}

func isDear(r *model.FindingRecord, settings model.AlertSettings) bool {
	if settings.FindingCost == nil {
		return r.Share >= defaultFindingShare
	}
	return r.Currency.Decimal(r.Cost).GreaterThanOrEqual(*settings.FindingCost)
}

func monthly(r *model.FindingRecord, amount model.Money, share float64) string {
	if !r.Priced {
		return model.ShareText(share) + " of the bill"
	}
	return r.Currency.Grouped(amount) + " " + r.Currency.Code() + " a month"
}

func newFindingText(r *model.FindingRecord) string {
	return fmt.Sprintf("New finding about %s in %s, which costs %s: %s (%s, id %s). %s %s",
		cmp.Or(r.Caller, model.Anonymous), r.Cluster, monthly(r, r.Cost, r.Share), r.Title, r.Kind, r.ID(), r.Evidence, r.Fix)
}

func fixedFindingText(r *model.FindingRecord, at moment) string {
	gain := "That lowers risk, not cost."
	if r.SavingShare > 0 {
		gain = "That saves about " + monthly(r, r.Saving, r.SavingShare) + "."
	}
	if r.LogSaving > 0 {
		gain += fmt.Sprintf(" Of that, %s is log fees, which come off the invoice.", r.Currency.Grouped(r.LogSaving))
	}
	return fmt.Sprintf("Fixed: the %s finding about %s in %s (id %s) was last seen at %s. %s",
		r.Kind, cmp.Or(r.Caller, model.Anonymous), r.Cluster, r.ID(), at.clock(r.LastSeen), gain)
}
