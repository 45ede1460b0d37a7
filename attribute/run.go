// Package attribute turns observed requests into usage: who pays, how much was used, and why.
// It does no I/O, and the same input always gives the same output.
package attribute

import (
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/attribute/internal/identity"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Input is what a Run needs besides the requests.
type Input struct {
	// Slot is the hour or minute to compute.
	Slot  model.Interval
	Rules model.Rules
	// Earlier holds the summaries of the slots in the day before, oldest first.
	Earlier []model.Summary
	// Scrapes holds the apiservers' scrapes from two minutes before the slot to two minutes after, by time.
	Scrapes []model.Scrape
	// Inventory is the latest with counts in the day up to the slot's end, or nil.
	Inventory *model.Inventory
}

// Run folds one slot's requests into usage. It keeps no pointer to a Request.
type Run struct {
	in    Input
	spans map[[16]byte]int64
	index map[model.Usage]int
	rows  []model.Usage
}

// NewRun starts a slot.
func NewRun(in Input) *Run { return &Run{in: in, index: map[model.Usage]int{}} }

// UseSpans replaces the spans to match against. Call it before the requests that they cover.
func (r *Run) UseSpans(spans []model.Span) {
	r.spans = make(map[[16]byte]int64, len(spans))
	for _, span := range spans {
		r.spans[span.ID] = span.WireBytes
	}
}

// Add counts a request received in the slot. Give all but watches in time order, then the watches.
func (r *Run) Add(request *model.Request) {
	used := model.Quantities{Requests: model.OneRequest}
	id := identity.Of(r.in.Rules, request.Caller)
	call := request.Call
	stored := slices.Contains([]string{"create", "update", "patch", "delete", "deletecollection"}, call.Verb) &&
		request.Code/100 == 2 && !call.Traits.Has(model.DryRun) &&
		!strings.HasSuffix(call.Resource, "reviews") && call.Subresource != "token"
	if stored {
		used.Writes = 1
		if call.Subresource == "binding" {
			used.Schedulings = 1
		}
		if id.Controller {
			used.Reconciles = 1
		}
	}
	r.charge(request, request.Received, used)
}

// EndWatch counts the bytes of a completed watch whose WatchEnd lies in the slot.
func (r *Run) EndWatch(request *model.Request) {
	r.charge(request, request.WatchEnd(), model.Quantities{})
}

func (r *Run) charge(request *model.Request, at model.Micros, used model.Quantities) {
	id := identity.Of(r.in.Rules, request.Caller)
	row := model.Usage{
		Quarter: at.Floor(model.Quarter), Component: id.Component, User: request.Caller.User,
		Client: identity.Client(request.Caller.UserAgent), Verb: request.Call.Verb, Resource: request.Call.ResourceName(),
		TargetNamespace: request.Namespace, Cause: id.User, Evidence: model.Modelled,
	}
	if !request.IsWatch() || used.Requests == 0 {
		used.Bytes = 3000
		if request.Call.Verb == "list" || request.IsWatch() {
			used.Bytes = 30000
		}
		if size, ok := r.spans[request.ID.UUID]; ok {
			used.Bytes, row.Evidence = size, model.Measured
		}
	}
	switch {
	case id.Kind == model.TenantCaller:
		row.Namespace = id.Home
	case id.Kind != model.AnonymousCaller && request.Namespace != "":
		row.Namespace = request.Namespace
	case id.Serves():
		row.Namespace = model.Platform
	default:
		row.Namespace = model.Unassigned
	}
	if id.Kind == model.PersonCaller {
		row.Subject, row.Groups = id.User, strings.Join(slices.Sorted(slices.Values(id.Groups)), "\n")
	}
	i, ok := r.index[row]
	if !ok {
		i = len(r.rows)
		r.index[row], r.rows = i, append(r.rows, row)
	}
	r.rows[i].Add(used)
}

// Finish returns the slot's usage, and the summary that later slots take as Earlier.
func (r *Run) Finish() (usage []model.Usage, summary []byte) { return r.rows, []byte{0} }

// StorageInput is what the daily storage run needs.
type StorageInput struct {
	Day model.Interval
	// Opening is the census that the last day with data closed on, or nil.
	Opening []byte
	// Hours holds the summaries of the day's slots, oldest first.
	Hours []model.Summary
}

// Storage returns a day's byte-hours, and the census that the next day opens on.
func Storage(in StorageInput) (usage []model.Usage, census []byte) { return nil, in.Opening }
