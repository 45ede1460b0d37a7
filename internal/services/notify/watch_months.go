package notify

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// Months further back than this are closed in a backfill, and are no news.
	recentMonths = 2
	// A fleet closes a cluster at a time, and is told when that has ended or paused.
	closingPause, closingIsNews = 2 * model.Minute, 7 * model.Day
	// Those who close by hand have this long. Otherwise a month is overdue a day after it was to close.
	daysToCloseByHand = 10
	clustersNamed     = 5
)

type monthWatcher struct {
	*Service
	last changeMark
}

func (w *monthWatcher) look(ctx context.Context, at moment) (*sighting, error) {
	votes, err := w.store.Fleet().ClosingMark(ctx)
	if err != nil || w.last.equals(markOf(at, votes)) {
		return nil, err
	}
	closed, err := w.store.ClosedMonths(ctx)
	if err != nil {
		return nil, err
	}
	days := daysToCloseByHand
	if after := at.config.Finance.CloseAfterDays; after != nil {
		days = *after + 1
	}
	newestDue := model.MonthOf(at.now-model.Micros(days)*model.Day, at.zone).Add(-1)
	mark := markOf(at, votes)
	seen, first := &sighting{}, min(newestDue, model.MonthOf(at.now, at.zone).Add(-recentMonths))
	for month := first; month < model.MonthOf(at.now, at.zone); month = month.Add(1) {
		presences, err := w.store.Presences(ctx, month.Interval(at.zone))
		if err != nil {
			return nil, err
		}
		open := slices.DeleteFunc(slices.Sorted(maps.Keys(presences)), func(cluster string) bool { return !presences[cluster].InPeriod })
		done, lastClosed := 0, model.Micros(0)
		closesByHand := map[string]bool{}
		for _, c := range closed {
			if closesByHand[c.Cluster] = true; c.Month == month {
				done, lastClosed = done+1, max(lastClosed, c.ClosedAt)
				open = slices.DeleteFunc(open, func(cluster string) bool { return cluster == c.Cluster })
			}
		}
		if age := at.now - lastClosed; age < closingPause && len(open) > 0 {
			mark = changeMark{}
		} else if age <= closingIsNews {
			seen.conditions = append(seen.conditions, w.closing(month, done, len(open), at)...)
		}
		// Nothing is overdue for a cluster that is only ever reported on.
		open = slices.DeleteFunc(open, func(cluster string) bool { return at.config.Finance.CloseAfterDays == nil && !closesByHand[cluster] })
		if len(open) > 0 && month <= newestDue {
			text := fmt.Sprintf("%s is overdue: it is not closed for %s. `kubetoll close %s --dry-run` says why.", monthName(month), someOf(open), month)
			seen.conditions = append(seen.conditions, condition{fading: month != newestDue, Alert: model.Alert{
				Key: "month/overdue/" + string(month), Month: month, Start: model.News{State: "overdue", Text: text},
			}})
		}
	}
	w.last = mark
	return seen, nil
}

// closing tells the whole total to all, and to each team with a target its own. Clusters that close later bring new totals.
func (w *monthWatcher) closing(month model.Month, done, stillOpen int, at moment) (conditions []condition) {
	heading := fmt.Sprintf("%s is closed for %s", monthName(month), english.Plural(done, "cluster", ""))
	if stillOpen > 0 {
		heading += fmt.Sprintf(", and still open for %d", stillOpen)
	}
	var (
		once       sync.Once
		chargeback model.Chargeback
		err        error
	)
	teams := map[string]bool{"": true}
	for _, target := range at.config.Notify {
		teams[target.Team] = true
	}
	for _, team := range slices.Sorted(maps.Keys(teams)) {
		alert := model.Alert{Key: fmt.Sprintf("month/closed/%s/%d/%s", month, done, team), Month: month}
		conditions = append(conditions, condition{Alert: alert, instant: true, describe: func(ctx context.Context, alert *model.Alert) error {
			if once.Do(func() { chargeback, err = w.chargeback(ctx, month, "") }); err != nil {
				w.last = changeMark{}
				return err
			}
			alert.Start = model.News{State: "closed", Text: fmt.Sprintf("%s. The total is %s.", heading, totalText(chargeback))}
			if team != "" {
				alert.Teams, alert.Private = []string{team}, true
				alert.Start.Text = fmt.Sprintf("%s. Team %s is charged %s.", heading, team, totalText(chargeback.ForTeam(team)))
			}
			return nil
		}})
	}
	return conditions
}

func totalText(chargeback model.Chargeback) string {
	var totals []string
	for _, part := range chargeback.ByCurrency() {
		totals = append(totals, part.Currency().Grouped(part.Total())+" "+part.Currency().Code())
	}
	return english.WordSeries(totals, "and")
}

func monthName(month model.Month) string {
	return month.Interval(time.UTC).From.Time().Format("January 2006")
}

func someOf(clusters []string) string {
	if more := len(clusters) - clustersNamed; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(clusters[:clustersNamed], ", "), more)
	}
	return english.WordSeries(clusters, "and")
}
