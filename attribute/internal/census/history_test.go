package census

import (
	"testing"

	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/internal/model"
)

// busyHour has a create each minute in web, and in search each minute of its second half.
func busyHour(from model.Micros) (tally *Tally, web *Stock) {
	tally = NewTally(model.Interval{From: from, To: from + model.Hour}, &model.Texts{})
	pods := tally.Resource(kube.Pods)
	web, search := tally.Stock(pods, "web", tally.StockKey(pods, "web")), tally.Stock(pods, "search", tally.StockKey(pods, "search"))
	for minute := range model.Micros(60) {
		touch := Touch{At: from + minute*model.Minute + model.Second, Effect: kube.Put, Creates: true}
		if tally.Record(web, touch); minute >= 30 {
			tally.Record(search, touch)
		}
	}
	return tally, web
}

func TestHistoryCountsTheWritesOfEarlierSlotsToo(t *testing.T) {
	earlier, _ := busyHour(midnight)
	tally, web := busyHour(midnight + model.Hour)
	history := NewHistory(tally)
	history.Extend(earlier.slot, stored(earlier.WriteCurves))
	during := model.Interval{From: midnight + 50*model.Minute, To: midnight + 95*model.Minute}
	expectNear(t, "in web", history.Writes(web, during), 45, 0)
	expectNear(t, "in all", history.Writes(web.Resource.Stocks[0], during), 45+15, 0)
	byNamespace := map[string]float64{}
	history.EachWriter(web.Resource, during, func(namespace model.Text, writes float64) { byNamespace[tally.texts.At(namespace)] += writes })
	expectNear(t, "in search", byNamespace["search"], 15, 0)
}

func TestHoldersAreTheOpeningCountsAndWhatWasGainedSince(t *testing.T) {
	tally, web := busyHour(midnight)
	opening := New().Population(kube.Pods)
	opening.holding("web").Objects, opening.holding("quiet").Objects, opening.Unplaced = 5, 7, 11
	got := map[string]float64{}
	tally.Holders(web.Resource, opening).Each(midnight+40*model.Minute, func(namespace model.Text, objects float64) {
		got[tally.texts.At(namespace)] += objects
	})
	for namespace, want := range map[string]float64{"web": 45, "search": 10, "quiet": 7, "": 11} {
		expectNear(t, "objects in "+namespace, got[namespace], want, 0)
	}
}
