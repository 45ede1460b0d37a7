package store

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/model"
)

// inClusters is the condition for the rows of some clusters, or of all for nil.
func inClusters(clusters []string) string {
	if clusters == nil {
		return "true"
	}
	return "cluster IN " + stringArray(clusters)
}

// eachRowOf is eachTemplateRow for a template that holds ofCluster.
func (s *Store) eachRowOf(ctx context.Context, clusters []string, into []any, visit func() error, name string, arguments any) error {
	query, err := s.render(name, arguments)
	if err != nil {
		return err
	}
	return s.eachRow(ctx, into, visit, strings.ReplaceAll(query, ofCluster, inClusters(clusters)))
}

func (f fleet) NewestRequest(ctx context.Context, clusters []string, before model.Micros) (newest model.Micros, err error) {
	err = f.store.conn.QueryRow(ctx, "SELECT toInt64(max(start)) * 1000000 FROM changes WHERE grain = 'hour' AND "+inClusters(clusters)+
		" AND bitAnd(kinds, ?) != 0 AND "+startsIn(model.Interval{To: before}), uint64(model.RequestFacts)).Scan((*int64)(&newest))
	if err == nil && newest != 0 {
		// That hour's requests may all be yet to come.
		err = f.store.conn.QueryRow(ctx, "SELECT max(received) FROM request_facts WHERE "+inClusters(clusters)+" AND received >= ? AND received < ?",
			int64(newest-model.Hour), int64(min(newest+model.Hour, before))).Scan((*int64)(&newest))
	}
	if err != nil {
		return 0, fmt.Errorf("find the newest request: %w", err)
	}
	return newest, nil
}

// loadQuery is the argument of the templates of CallLoads.
type loadQuery struct {
	Clusters, Requests, Unlogged string
	Period, Quarters             model.Interval
	Step                         model.Micros
	Usage                        publishedRows
}

// callKind is a user's calls of one verb to one resource. With some of those empty, it stands for all in the cluster.
type callKind struct{ cluster, user, verb, resource string }

type callUse struct {
	callKind
	caller string
	payer  model.Payer
	model.Quantities
}

// CallLoads joins two sources. Facts know the moment, as soon as they are stored, and usage knows CPU and bytes by the
// quarter-hour. So a request takes the mean of its user's like calls. A watch works all along, and takes the part of the time.
func (f fleet) CallLoads(ctx context.Context, clusters []string, period model.Interval, step model.Micros) (loads []model.CallLoad, err error) {
	quarters := model.Interval{From: period.From.Floor(model.Quarter), To: (period.To + model.Quarter - 1).Floor(model.Quarter)}
	query := loadQuery{
		Clusters: ofCluster, Unlogged: model.Unlogged, Period: period, Quarters: quarters, Step: step,
		Usage: publishedRows{"usage", []model.Interval{quarters}},
	}
	var (
		used  []callUse
		spans map[string]model.Interval
	)
	reads, ctx := errgroup.WithContext(ctx)
	reads.Go(func() (err error) { loads, err = f.loggedLoads(ctx, clusters, query); return err })
	reads.Go(func() (err error) { used, err = f.usedByCall(ctx, clusters, query); return err })
	reads.Go(func() (err error) { spans, err = f.loggedSpans(ctx, clusters, query); return err })
	if err := reads.Wait(); err != nil {
		return nil, fmt.Errorf("read the callers' load: %w", err)
	}
	dealMeans(loads, used)
	for _, use := range used {
		if load := watchLoad(use, spans[use.cluster], period, step); len(load.Steps) > 0 {
			loads = append(loads, load)
		}
	}
	return loads, nil
}

func (f fleet) loggedLoads(ctx context.Context, clusters []string, query loadQuery) (loads []model.CallLoad, err error) {
	hours := model.Interval{From: query.Period.From - 2*model.Hour, To: query.Period.To + model.Hour}
	if query.Requests, err = f.store.requestRowsWhere(ctx, inClusters(clusters)+" AND "+startsIn(hours)); err != nil {
		return nil, err
	}
	var (
		next            model.CallLoad
		user, who, call string
		steps, counts   []int64
	)
	into := []any{&next.Cluster, &user, &who, &call, &next.Sample.Namespace, &next.Sample.Code, (*int64)(&next.Busy), &steps, &counts}
	err = f.store.eachRowOf(ctx, clusters, into, func() error {
		load := next
		load.Sample.Caller, load.Sample.Call = unpackCaller(user, who), unpackCall(call)
		// How long these last is the client's choice.
		if load.Sample.IsWatch() || slices.Contains([]string{"exec", "attach", "log", "portforward", "proxy"}, load.Sample.Call.Subresource) {
			load.Busy = 0
		}
		load.Steps = make([]model.StepLoad, len(steps))
		for i := range steps {
			if load.Steps[i].Step, load.Steps[i].Requests = int(steps[i]), counts[i]; load.Sample.Throttled() {
				load.Steps[i].Throttled = counts[i]
			}
		}
		loads = append(loads, load)
		return nil
	}, "logged_loads", query)
	return loads, err
}

func (f fleet) usedByCall(ctx context.Context, clusters []string, query loadQuery) (used []callUse, err error) {
	var (
		next     callUse
		onePayer bool
	)
	into := []any{
		&next.cluster, &next.user, &next.caller, &next.verb, &next.resource, &onePayer, &next.payer.Namespace, &next.payer.Subject, &next.payer.Groups,
		&next.Requests, &next.Bytes, &next.CPUMicros,
	}
	err = f.store.eachRowOf(ctx, clusters, into, func() error {
		if !onePayer {
			next.payer = model.Payer{Namespace: model.Platform}
		}
		used = append(used, next)
		return nil
	}, "used_by_call", query)
	return used, err
}

func (f fleet) loggedSpans(ctx context.Context, clusters []string, query loadQuery) (map[string]model.Interval, error) {
	var (
		cluster string
		span    model.Interval
		spans   = map[string]model.Interval{}
	)
	return spans, f.store.eachRowOf(ctx, clusters, []any{&cluster, (*int64)(&span.From), (*int64)(&span.To)},
		func() error { spans[cluster] = span; return nil }, "logged_spans", query)
}

// dealMeans gives requests their CPU and bytes. Those of a kind that is too new to have usage take the mean of the
// nearest kind in the cluster, unless they were throttled.
func dealMeans(loads []model.CallLoad, used []callUse) {
	nearest := func(k callKind) []callKind {
		return []callKind{k, {k.cluster, "\x00", k.verb, k.resource}, {k.cluster, "\x00", k.verb, "\x00"}, {k.cluster, "\x00", "\x00", "\x00"}}
	}
	sums := map[callKind]model.Quantities{}
	for _, use := range used {
		for _, kind := range nearest(use.callKind) {
			if sum := sums[kind]; use.verb != "watch" {
				sum.Add(use.Quantities)
				sums[kind] = sum
			}
		}
	}
	for _, load := range loads {
		kinds := nearest(callKind{load.Cluster, load.Sample.Caller.User, load.Sample.Call.Verb, load.Sample.Call.ResourceName()})
		at := slices.IndexFunc(kinds, func(kind callKind) bool { return sums[kind].Requests > 0 })
		if load.Sample.IsWatch() || at < 0 || at > 0 && load.Sample.Throttled() {
			continue
		}
		sum := sums[kinds[at]]
		for i := range load.Steps {
			step := &load.Steps[i]
			step.Bytes, step.CPUMicros = partOf(sum, float64(step.Requests*model.OneRequest)/float64(sum.Requests))
		}
	}
}

// watchLoad spreads a user's watches of a resource over the time that the log covers.
func watchLoad(use callUse, logged, period model.Interval, step model.Micros) model.CallLoad {
	resource, group, _ := strings.Cut(use.resource, ".")
	load := model.CallLoad{Cluster: use.cluster, Payer: &use.payer, Caller: use.caller, Sample: model.Request{
		Caller: &model.Caller{User: use.user}, Call: &model.Call{Verb: use.verb, Group: group, Resource: resource},
	}}
	for i, from := 0, period.From; use.verb == "watch" && from < period.To; i, from = i+1, from+step {
		within := min(from+step, period.To, logged.To) - max(from, logged.From)
		if bytes, cpu := partOf(use.Quantities, float64(within)/float64(max(logged.To-logged.From, 1))); bytes > 0 || cpu > 0 {
			load.Steps = append(load.Steps, model.StepLoad{Step: i, Load: model.Load{Bytes: bytes, CPUMicros: cpu}})
		}
	}
	return load
}

func partOf(whole model.Quantities, part float64) (bytes, cpu int64) {
	return int64(math.Round(float64(whole.Bytes) * part)), int64(math.Round(float64(whole.CPUMicros) * part))
}

func (f fleet) PayerLoads(ctx context.Context, cluster string, stretches []model.Interval) (loads []model.PayerLoad, err error) {
	inOrder := slices.SortedFunc(slices.Values(stretches), func(a, b model.Interval) int { return int(a.From - b.From) })
	arguments := struct {
		ByCaller bool
		Starts   []uint64
		Usage    publishedRows
	}{false, appendSeconds(nil, 0, fieldOf(inOrder, func(i *model.Interval) model.Micros { return i.From })), publishedRows{"payer_usage", inOrder}}
	var clusters []string
	if cluster != "" {
		clusters, arguments.ByCaller, arguments.Usage.Table = []string{cluster}, true, "usage"
	}
	var (
		next  model.PayerLoad
		start uint64
	)
	into := []any{&next.Cluster, &next.Namespace, &next.Subject, &next.Groups, &next.Caller, &next.Call, &start, &next.Requests, &next.CPUMicros}
	err = f.store.eachRowOf(ctx, clusters, into, func() error {
		next.Stretch = slices.IndexFunc(stretches, func(i model.Interval) bool { return i.From == model.Micros(start)*model.Second })
		loads = append(loads, next)
		return nil
	}, "payer_loads", arguments)
	if err != nil {
		return nil, fmt.Errorf("read the payers' load: %w", err)
	}
	return loads, nil
}
