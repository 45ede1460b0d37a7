// Package attribute turns observed requests into usage: who pays, how much was used, and why.
// It does no I/O, and the same input always gives the same output. docs/attribution.md has the method.
package attribute

import (
	"github.com/kubetoll/kubetoll/attribute/internal/cause"
	"github.com/kubetoll/kubetoll/attribute/internal/census"
	"github.com/kubetoll/kubetoll/attribute/internal/cpu"
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/attribute/internal/meter"
	"github.com/kubetoll/kubetoll/attribute/internal/sizes"
	"github.com/kubetoll/kubetoll/internal/ground/lookup"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Input is what a Run needs besides the requests.
type Input struct {
	// Slot is the hour or minute to compute.
	Slot  model.Interval
	Rules model.Rules
	// Earlier holds the summaries of the slots in the day before, oldest first. Ahead of them may stand
	// what Storage last closed on, with the day that ended then as its interval.
	Earlier []model.Summary
	// Scrapes holds the apiservers' scrapes from two minutes before the slot to two minutes after, by time.
	Scrapes []model.Scrape
	// Inventory is the latest with counts in the day up to the slot's end, or nil.
	Inventory *model.Inventory
}

// Run folds one slot's requests into usage. It keeps no pointer to a Request.
type Run struct {
	slot      model.Interval
	inventory *model.Inventory
	closing   model.Summary
	earlier   []summary

	texts      *model.Texts
	calls      calls
	actors     actors
	operations operations
	spans      spanIndex
	groups     groups

	meter     *meter.Meter
	responses *sizes.Responses
	tally     *census.Tally
	history   *census.History
	tracer    *cause.Tracer
	// streamsLists is set once a streaming list has lasted.
	streamsLists bool
	// unnamed holds the creates of pods that await their name, which tells their cause.
	unnamed map[*census.Stock][]unnamedPod
}

// NewRun starts a slot.
func NewRun(in Input) *Run {
	var closing model.Summary
	if len(in.Earlier) > 0 && in.Earlier[0].To-in.Earlier[0].From == model.Day {
		closing, in.Earlier = in.Earlier[0], in.Earlier[1:]
	}
	texts := &model.Texts{}
	r := &Run{
		slot: in.Slot, inventory: in.Inventory, closing: closing, earlier: readSummaries(in.Earlier), texts: texts,
		meter: meter.New(in.Slot, in.Scrapes), tally: census.NewTally(in.Slot, texts), tracer: cause.NewTracer(in.Slot, texts),
		unnamed: map[*census.Stock][]unnamedPod{},
	}
	r.responses = sizes.NewResponses(in.Slot, r.meter)
	r.actors, r.operations = newActors(in.Rules, texts), newOperations(r.tally, texts)
	r.groups = newGroups(r.responses, cpu.NewHabits(in.Slot, r.meter), texts)
	r.history = census.NewHistory(r.tally)
	for i, s := range r.earlier {
		if s.To > in.Slot.From-cause.LookBack {
			r.tracer.Recall(s.Interval, s.changes)
		}
		newestFirst := r.earlier[len(r.earlier)-1-i]
		r.history.Extend(newestFirst.Interval, newestFirst.curves)
	}
	return r
}

// UseSpans replaces the spans to match against. Call it before the requests that they cover.
func (r *Run) UseSpans(spans []model.Span) { r.spans.replace(spans) }

// Add counts a request received in the slot. Give all but watches in time order, and then the watches.
func (r *Run) Add(request *model.Request) {
	if !request.IsWatch() {
		r.addCall(request)
		return
	}
	r.countCalls()
	if e := r.entryOf(request, request.Received); e.op.Answer == kube.Stream {
		r.openWatch(&e)
	} else {
		r.addCall(request)
	}
}

func (r *Run) openWatch(e *entry) {
	e.phase = opening
	if e.outcome == kube.Succeeded && e.selection == kube.OneObject && e.actor.PerNode && e.request.Namespace != "" {
		// A kubelet watches what its pods mount.
		r.tally.Record(e.stock, census.Touch{At: e.request.Received, Name: e.request.Name})
	}
	during := model.Interval{From: e.request.Received, To: r.slot.To}
	if e.request.Stage != model.ResponseStarted {
		during.To = max(during.From, min(during.To, e.request.Ended))
	}
	if during.To == r.slot.To { // EndWatch notes the others.
		r.noteWatcher(e, during)
	}
	if s, group := r.groups.locateAndCount(e); s.isSplit() {
		r.groups.addMoment(group, during, 1)
	}
}

func (r *Run) noteWatcher(e *entry, during model.Interval) {
	if e.outcome == kube.Succeeded && e.selection != kube.OneObject {
		watch := sizes.Query{Op: &e.op.Operation, Stock: e.stock, Selection: e.selection, Client: e.actor.library}
		r.responses.NoteWatcher(watch, r.actors.kubelets, during)
	}
}

// EndWatch counts the bytes of a completed watch whose WatchEnd lies in the slot, whenever it was received.
// Call it after the requests that are not watches, since a watch's size follows from the writes during it.
func (r *Run) EndWatch(request *model.Request) {
	r.countCalls()
	during := model.Interval{From: request.Received, To: max(request.Received, request.WatchEnd())}
	e := r.entryOf(request, during.To)
	if e.op.Answer != kube.Stream {
		return
	}
	e.phase = ending
	if r.turnedDown(&e, during) {
		e.outcome = kube.Failed
	}
	r.noteWatcher(&e, during)
	response := sizes.Response{Quarter: e.quarter, Ended: during.To, Measured: e.measured}
	if e.op.InitialEvents {
		response.Gained = r.tally.Gained(e.stock, during.From)
	}
	if e.selection == kube.OneObject {
		response.Events = r.tally.ObjectWrites(e.stock, request.Name, during)
	} else {
		share := 1.0
		if e.selection == kube.OneNode {
			share = r.actors.podShare(kube.SelectedValue(request.FieldSelector, "spec.nodeName"))
		}
		response.Events = share * r.history.Writes(e.stock, during)
	}
	if len(r.earlier) == 0 { // The writes before the log are taken to have been like those in it.
		response.Unseen = r.responses.Unseen(during)
		response.Events /= max(1-response.Unseen, 0.25)
	} else if known := r.earlier[0].From; r.closing.To > r.slot.From.Floor(model.Day) && during.From < known && e.selection != kube.OneObject {
		// So are those that only a closing of the running day has seen.
		response.Events *= float64(during.To-during.From) / float64(during.To-known)
	}
	s, group := r.groups.locateAndCount(&e)
	r.responses.Record(s.shape, &response)
	if s.isSplit() {
		weight := response.Events + 1
		if e.measured >= 0 {
			weight = float64(e.measured) + 1
		}
		r.groups.addMoment(group, during, weight)
	}
}

// turnedDown tells a streaming list that the apiserver could not serve. It says so in the body, with status 200,
// and the client lists instead. Where an earlier one has lasted, the short ones are real too.
func (r *Run) turnedDown(e *entry, during model.Interval) bool {
	if !e.op.InitialEvents || e.request.Call.Traits.Has(model.UnaskedList) || e.outcome != kube.Succeeded || e.selection == kube.OneObject {
		return false
	}
	length := during.To - during.From
	r.streamsLists = r.streamsLists || length > 5*model.Second && !e.op.FromCache
	return !r.streamsLists && !e.op.FromCache && length < model.Second/2
}

// Finish returns the slot's usage, and the summary that later slots take as Earlier. It ends the Run.
func (r *Run) Finish() (usage []model.Usage, summary []byte) {
	rows, summary := r.Conclude()
	return rows.Collect(), summary
}

// Conclude is Finish for usage too large to hold at once. Much of the work is left until the rows are read.
func (r *Run) Conclude() (usage model.UsageRows, summary []byte) {
	r.countCalls()
	r.addUnlogged()
	r.spans, r.unnamed, r.actors.byKey, r.actors.byPointer = spanIndex{}, nil, nil, lookup.Cache[knownCaller]{}
	r.groups.forgetIndexes()

	// The summary rests on the slot alone, so that a change to one hour does not ripple through all later ones.
	// Nothing is redone for a minute's sake, so a minute is sized only once, with all that is known.
	report, once := r.tally.Report(r.meter.Gauges, r.inventory), r.slot.To-r.slot.From == model.Minute
	remembered, shown := recall(model.Summary{}, nil), report.WithoutInventorySizes()
	if once {
		remembered, shown = recall(r.closing, r.earlier), report
	}
	known := r.knowledge(remembered, shown)
	estimate := r.responses.Estimate(known)
	report = report.WithListed(estimate.Listed)
	var spent *cpu.Estimate
	if r.groups.cpu.Metered() {
		spent = r.estimateCPU(&cpu.Learned{})
	}
	summary = r.writeSummary(report, estimate, spent)
	fit, scans := &model.CPUFit{}, new([]model.Scan)
	r.tracer = nil
	return model.UsageRows{Texts: r.texts, CPUFit: fit, Scans: scans, Rows: func(yield func(*model.UsageRow) bool) {
		if !once {
			remembered = recall(r.closing, r.earlier)
			known = r.knowledge(remembered, report)
		}
		if len(r.earlier) > 0 || r.closing.Data != nil || r.inventory != nil {
			if spent = nil; !once {
				r.responses.Estimate(known)
			}
		}
		if spent == nil {
			spent = r.estimateCPU(&remembered.cpu)
		}
		*fit, *scans = spent.Fit, r.scans(spent)
		r.usage(known.Census, spent, yield)
	}}, summary
}

func (r *Run) knowledge(m *memory, own *census.Report) sizes.Knowledge {
	known := sizes.Knowledge{Census: m.census, Learned: m.learned}
	known.Census.Open(own)
	known.Nodes = max(r.actors.kubelets, int(known.Census.Population(kube.Nodes).Total()))
	return known
}

// addUnlogged makes groups of the load that the metrics show and the log does not.
func (r *Run) addUnlogged() {
	for _, gap := range r.responses.Gaps() {
		call := kube.CallOf(gap.Cell)
		op := r.operations.of(&call)
		e := entry{
			request: &model.Request{Call: &call}, actor: r.actors.unlogged, op: op, stock: op.unplaced, stockID: op.unplaced.ID,
			namespaced: gap.Cell.Scope == kube.NamespaceScope, measured: -1,
		}
		r.groups.locate(&e)
		series := r.groups.seriesOf(&e)
		r.responses.Fill(gap, r.groups.series.At(series).shape, func(quarter, window int, requests int64) {
			r.groups.cpu.CountIn(r.groups.series.At(series).habit, window, requests)
			r.groups.all.At(r.groups.groupOf(series, 0, quarter)).add(-1, 0, requests)
		})
	}
}
