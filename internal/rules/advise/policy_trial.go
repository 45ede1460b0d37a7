package advise

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Trial sums what an audit policy would change, a request at a time.
type Trial struct {
	logging  func(*model.Request) model.Logging
	classify func(*model.Caller) model.CallerClass

	result  model.PolicyTrial
	callers map[string]*triedCaller
	// byPointer saves classifying a caller for each of its requests.
	byPointer map[*model.Caller]*triedCaller
}

type triedCaller struct {
	model.PolicyEffect
	// unlogged counts by verb and resource, since what a request costs depends on those.
	unlogged map[model.Call]int64
}

// NewTrial returns an empty Trial.
func NewTrial(logging func(*model.Request) model.Logging, classify func(*model.Caller) model.CallerClass) *Trial {
	return &Trial{logging: logging, classify: classify, callers: map[string]*triedCaller{}, byPointer: map[*model.Caller]*triedCaller{}}
}

// Add counts one request with all its events.
func (t *Trial) Add(r *model.Request) {
	c, logging, stored := t.callerOf(r.Caller), t.logging(r), eventsOf(r)
	kept := stored.under(logging, r)
	c.Requests, c.Bytes, c.SavedBytes = c.Requests+1, c.Bytes+stored.total(), c.SavedBytes+stored.total()-kept.total()
	// An event at RequestReceived is charged to nobody.
	if answered := logging.Complete && stored.isComplete || logging.Started && stored.isLong; !answered {
		c.Unlogged++
		c.unlogged[model.Call{Verb: r.Call.Verb, Group: r.Call.Group, Resource: r.Call.Resource, Subresource: r.Call.Subresource}]++
	}
	switch {
	case r.LoggedBytes == 0:
		t.result.Unsized++
	case stored.lacks(logging, r):
		t.result.Richer++
	}
	if logging.OmitsManagedFields && logging.Complete && (logging.RequestBody && r.RequestBytes > 0 || logging.ResponseBody && r.ResponseBytes > 0) {
		t.result.Trimmed++
	}
}

func (t *Trial) callerOf(caller *model.Caller) *triedCaller {
	c := t.byPointer[caller]
	if c == nil {
		name := t.classify(caller).Name
		if c = t.callers[name]; c == nil {
			c = &triedCaller{unlogged: map[model.Call]int64{}}
			t.callers[name] = c
		}
		if len(t.byPointer) == 1<<16 {
			clear(t.byPointer)
		}
		t.byPointer[caller] = c
	}
	return c
}

// events are the lengths of a request's, by stage.
type events struct {
	received, started, complete int64
	// isLong is set if the request has the stage ResponseStarted, and isComplete if it has ended.
	isLong, isComplete bool
}

func (e events) total() int64 { return e.received + e.started + e.complete }

func eventsOf(r *model.Request) events {
	own, earlier := int64(r.LoggedBytes), int64(r.EarlierBytes)
	if r.Stage == model.ResponseStarted {
		return events{received: earlier, started: own, isLong: true}
	}
	e := events{received: earlier, complete: own, isComplete: true}
	e.isLong = r.IsWatch() || slices.Contains([]string{"attach", "exec", "log", "portforward", "proxy"}, r.Call.Subresource)
	// The two earlier events are stored as one sum. That of the start is about as long as the last, and the first has no status.
	const statusBytes = int64(len(`,"responseStatus":{"metadata":{},"code":200}`))
	if e.isLong && earlier > own-statusBytes {
		e.started = min(earlier, own-int64(len("Complete")-len("Started")))
		if e.received = earlier - e.started; e.received < statusBytes {
			e.started, e.received = earlier, 0
		}
	}
	return e
}

// under returns what a policy leaves of the events.
func (e events) under(logging model.Logging, r *model.Request) events {
	last := &e.complete
	if !e.isComplete {
		last = &e.started
	}
	if r.RequestBytes > 0 && !logging.RequestBody {
		*last = max(0, *last-int64(r.RequestBytes)-int64(len(`,"requestObject":`)))
	}
	if r.ResponseBytes > 0 && !logging.ResponseBody {
		*last = max(0, *last-int64(r.ResponseBytes)-int64(len(`,"responseObject":`)))
	}
	if !logging.Received {
		e.received = 0
	}
	if !logging.Started {
		e.started = 0
	}
	if !logging.Complete {
		e.complete = 0
	}
	return e
}

// lacks reports whether a policy logs more of a request than is stored.
func (e events) lacks(logging model.Logging, r *model.Request) bool {
	hasBodies := logging.Complete && r.Call.Resource != "" && !e.isLong && r.Code < 300
	sends := r.Call.Verb == "create" || r.Call.Verb == "update" || r.Call.Verb == "patch"
	return logging.Received && e.received == 0 && r.Code != 401 ||
		hasBodies && (logging.RequestBody && sends && r.RequestBytes == 0 || logging.ResponseBody && r.ResponseBytes == 0)
}

// Changed lists the callers for whom the policy makes a difference.
func (t *Trial) Changed() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.callers)), func(name string) bool {
		return t.callers[name].SavedBytes == 0 && t.callers[name].Unlogged == 0
	})
}

// TrialDimensions is the grouping of the usage that Result takes.
func TrialDimensions() []model.Dimension {
	return []model.Dimension{model.DimCaller, model.DimVerb, model.DimResource, model.DimTeam}
}

// Result prices the effects as findings are priced. usage must cover the Changed callers.
func (t *Trial) Result(prices *FindingPrices, usage []model.ReportRow) model.PolicyTrial {
	used, teams := map[[3]string]model.Quantities{}, map[string][]string{}
	for _, row := range usage {
		key, team := [3]string(row.Values), row.Values[3]
		sum := used[key]
		sum.Add(row.Quantities)
		if used[key] = sum; !slices.Contains(teams[key[0]], team) {
			teams[key[0]] = append(teams[key[0]], team)
		}
	}
	result, allMoved := t.result, driverUse{}
	for _, c := range t.callers {
		total := &result.Total
		total.Requests, total.Unlogged, total.Bytes, total.SavedBytes = total.Requests+c.Requests, total.Unlogged+c.Unlogged, total.Bytes+c.Bytes, total.SavedBytes+c.SavedBytes
	}
	for _, name := range t.Changed() {
		var moved driverUse
		for call, requests := range t.callers[name].unlogged {
			use := useOf(used[[3]string{name, call.Verb, call.ResourceName()}])
			for i, all := 0, use.of(model.RequestsDriver); i < len(use) && all > 0; i++ {
				moved[i] += use[i] * min(1, float64(requests)/all)
			}
		}
		// Their log is saved, and not moved.
		moved[model.AuditDriver.Index()] = 0
		allMoved.add(moved, 1)
		row := model.CallerEffect{Caller: name, Teams: slices.Sorted(slices.Values(teams[name])), PolicyEffect: t.callers[name].PolicyEffect}
		prices.priceEffect(&row.PolicyEffect, moved)
		result.Rows = append(result.Rows, row)
	}
	prices.priceEffect(&result.Total, allMoved)
	slices.SortStableFunc(result.Rows, func(a, b model.CallerEffect) int {
		return cmp.Or(cmp.Compare(b.SavedBytes, a.SavedBytes), cmp.Compare(b.Unlogged, a.Unlogged))
	})
	result.Currency, result.Priced, result.LogsPriced = prices.currency, prices.priced, prices.logFees.IsPositive()
	return result
}

func (p *FindingPrices) priceEffect(effect *model.PolicyEffect, moved driverUse) {
	var load model.Finding
	p.price(&load, moved, 0, 0)
	effect.Moved, effect.MovedShare = load.Cost, load.Share
	effect.MonthlySavedBytes, effect.Saving = p.logSaved(float64(effect.SavedBytes))
}
