package report

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/billing"
)

// A longer list of names would near ClickHouse's limit on the size of a query. It is then applied after reading.
const maxNamesInQuery = 1000

// billedCall is a user's calls to a namespace in one day or hour.
type billedCall struct {
	cluster         string
	during          model.Interval
	user, namespace string
}

// billedCalls is the usage behind a report's row.
type billedCalls struct {
	book   *billing.Book
	filter model.Filter
	clock  model.Dimension
	zone   *time.Location
	// own is what the filter pays for, and whole the same calls with the parts that others pay.
	own, whole map[billedCall]model.Quantities
}

func (s *Snapshot) billedCalls(ctx context.Context, period model.Interval, filter model.Filter, clock model.Dimension, zone *time.Location) (_ *billedCalls, err error) {
	b := &billedCalls{filter: filter, clock: clock, zone: zone}
	if b.book, err = s.Book(ctx, model.ReportQuery{Period: period, Filter: filter}); err != nil {
		return nil, err
	}
	b.own, err = b.read(ctx, filter)
	return b, err
}

func (b *billedCalls) read(ctx context.Context, filter model.Filter) (map[billedCall]model.Quantities, error) {
	rows, err := b.book.Quantities(ctx, []model.Dimension{model.DimCluster, b.clock, model.DimUser, model.DimTargetNamespace}, filter)
	calls := map[billedCall]model.Quantities{}
	for _, row := range rows {
		if row.Requests <= 0 {
			continue
		}
		call := billedCall{cluster: row.Values[0], user: row.Values[2], namespace: row.Values[3]}
		if hour, err := time.Parse(time.RFC3339, row.Values[1]); err == nil {
			call.during = localHour(model.MicrosOf(hour), b.zone)
		} else {
			call.during = model.Date(row.Values[1]).Interval(b.zone)
		}
		calls[call] = row.Quantities
	}
	return calls, err
}

// addOtherPayers finds the parts of other teams, and of other namespaces if the calls are spread over them.
func (b *billedCalls) addOtherPayers(ctx context.Context, spread bool) (err error) {
	wider := maps.Clone(b.filter)
	if delete(wider, model.DimTeam); spread {
		delete(wider, model.DimNamespace)
	}
	if b.whole = b.own; len(wider) == len(b.filter) {
		return nil
	}
	if targets := b.names(func(c billedCall) string { return c.namespace }); spread && targets != nil {
		wider[model.DimTargetNamespace] = targets
	}
	b.whole, err = b.read(ctx, wider)
	return err
}

// newest returns the days or hours of a period that fill a page, newest first, and whether there are older ones.
func (b *billedCalls) newest(period model.Interval, limit int) (times []model.Interval, older bool) {
	counts := map[model.Interval]int64{}
	for call, used := range b.own {
		if call.during.From < period.To && call.during.To > period.From {
			// Whoever pays for a part of a request sees all of it.
			counts[call.during] += max(used.Requests, model.OneRequest)
		}
	}
	var requests int64
	for _, during := range slices.SortedFunc(maps.Keys(counts), func(a, b model.Interval) int { return cmp.Compare(b.From, a.From) }) {
		if requests >= int64(limit)*model.OneRequest {
			return times, true
		}
		// A time that the period cuts may hold nothing before the cut.
		if during.To <= period.To {
			requests += counts[during]
		}
		times = append(times, model.Interval{From: max(during.From, period.From), To: min(during.To, period.To)})
	}
	return times, false
}

// callOf needs a clock of hours.
func (b *billedCalls) callOf(cluster string, r *model.Request) billedCall {
	return billedCall{cluster, localHour(r.Received, b.zone), r.Caller.User, r.Namespace}
}

func (b *billedCalls) count() int64 {
	var millionths int64
	for call := range b.own {
		millionths += b.whole[call].Requests
	}
	return (millionths + model.OneRequest/2) / model.OneRequest
}

func (b *billedCalls) measure(r *ClusterRequest) {
	call := b.callOf(r.Cluster, &r.Request)
	own, whole := b.own[call], b.whole[call]
	requests := float64(max(whole.Requests, own.Requests)) / model.OneRequest
	r.Bytes, r.CPUMicros = int64(float64(whole.Bytes)/requests), int64(float64(whole.CPUMicros)/requests)
	r.Share, r.Cost = float64(own.Requests)/model.OneRequest/requests, b.book.Worth(r.Cluster, r.Received, own).InexactFloat64()/requests
}

// names lists the distinct values of one field, or none if there are too many for a query.
func (b *billedCalls) names(field func(billedCall) string) []string {
	names := map[string]bool{}
	for call := range b.own {
		names[field(call)] = true
	}
	if len(names) > maxNamesInQuery {
		return nil
	}
	return slices.Sorted(maps.Keys(names))
}
