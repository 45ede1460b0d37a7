package pipeline

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/kubetoll/kubetoll/attribute"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/store"
)

// A longer list of names would near ClickHouse's limit on the size of a query. It is then applied after reading.
const maxNamesInQuery = 1000

// A page of requests ends early rather than scan weeks for a caller that is seldom seen.
const longestScan = 2 * model.Day

// Holdings says which clusters and months have requests. The months are those of one cluster, or of all if it is empty.
func (p *Pipeline) Holdings(ctx context.Context, cluster string) (holdings model.Holdings, err error) {
	zone, err := p.Config().Location()
	if err != nil {
		return holdings, err
	}
	if holdings.Clusters, err = p.Clusters(ctx); err != nil {
		return holdings, err
	}
	months, hours := map[model.Month]bool{}, &holdings.Hours
	for _, name := range holdings.Clusters {
		if cluster != "" && name != cluster {
			continue
		}
		changes, err := p.store.Changes(ctx, name, model.LatestTime)
		if err != nil {
			return holdings, err
		}
		for _, change := range changes {
			if change.Kinds.Has(model.RequestFacts) {
				months[model.MonthOf(change.Start, zone)] = true
				*hours = model.Interval{From: min(cmp.Or(hours.From, change.Start), change.Start), To: max(hours.To, change.Start+model.Hour)}
			}
		}
	}
	holdings.Months = slices.Sorted(maps.Keys(months))
	return holdings, nil
}

// ClusterStatus says how a cluster's requests are arriving.
func (p *Pipeline) ClusterStatus(ctx context.Context, cluster string) (status model.ClusterStatus, err error) {
	status.Cluster = cluster
	if status.Interval, err = p.store.RequestExtent(ctx, cluster, model.Interval{To: model.LatestTime}); err != nil {
		return status, err
	}
	lastHour := model.Interval{From: status.To.Floor(model.Minute) + model.Minute - model.Hour, To: status.To}
	if status.Arrivals, err = p.store.RequestsByMinute(ctx, cluster, lastHour); err != nil {
		return status, err
	}
	status.StaleHours, err = p.StaleHours(ctx, cluster)
	return status, err
}

// billedCall says that a report's row holds a user's calls to a namespace in one hour.
type billedCall struct {
	cluster, hour, user, namespace string
}

// Requests lists the requests behind a report's row. Facts know no payer, so the report says whose requests, in
// which hours, were charged under the filter. A team thus sees a namespace only for the time that it owned it.
func (p *Pipeline) Requests(ctx context.Context, query model.RequestQuery) (page model.RequestPage, err error) {
	for _, dimension := range []model.Dimension{model.DimNamespace, model.DimComponent, model.DimVerb, model.DimResource} {
		if len(query.Filter[dimension]) != 1 {
			return page, errors.New("a list of requests needs one " + string(dimension))
		}
	}
	a, err := p.readAlmanac(ctx, p.Config(), true)
	if err != nil {
		return page, err
	}
	period, more, err := p.newestHours(ctx, a, query)
	if err != nil || period.To == 0 {
		return page, err
	}
	rows, err := p.quantities(ctx, a, model.ReportQuery{
		Period: period, Filter: query.Filter, By: []model.Dimension{model.DimCluster, model.DimHour, model.DimUser, model.DimTargetNamespace},
	})
	if err != nil {
		return page, err
	}
	billed := map[string]map[billedCall]bool{}
	for _, row := range rows {
		if call := (billedCall{row.Values[0], row.Values[1], row.Values[2], row.Values[3]}); row.Requests > 0 {
			if billed[call.cluster] == nil {
				billed[call.cluster] = map[billedCall]bool{}
			}
			billed[call.cluster][call] = true
		}
	}
	for cluster, calls := range billed {
		requests, err := p.billedRequests(ctx, cluster, period, calls, query)
		if err != nil {
			return page, err
		}
		page.Requests = append(page.Requests, requests...)
	}
	slices.SortStableFunc(page.Requests, func(a, b model.ClusterRequest) int {
		return cmp.Or(cmp.Compare(b.Received, a.Received), cmp.Compare(a.Cluster, b.Cluster))
	})
	if more {
		page.Older = period.From
	}
	if len(page.Requests) > query.Limit {
		page.Older = page.Requests[query.Limit-1].Received
		page.Requests = slices.DeleteFunc(page.Requests, func(r model.ClusterRequest) bool { return r.Received < page.Older })
	}
	return page, nil
}

// newestHours narrows a query's period to the newest hours that fill a page, and says whether there are older ones.
func (p *Pipeline) newestHours(ctx context.Context, a *almanac, query model.RequestQuery) (period model.Interval, more bool, err error) {
	var end model.Micros
	for _, days := range a.usage.Days() {
		end = max(end, days[len(days)-1].Start)
	}
	// Most pages are filled by the last days, and hours are not rolled up.
	lastDays := query
	if lastDays.Period.From = min(end, query.Period.To).Floor(model.Day) - longestScan; lastDays.Period.From > query.Period.From {
		if period, more, err = p.newestHoursIn(ctx, a, lastDays); more || err != nil {
			return period, more, err
		}
	}
	return p.newestHoursIn(ctx, a, query)
}

func (p *Pipeline) newestHoursIn(ctx context.Context, a *almanac, query model.RequestQuery) (period model.Interval, more bool, err error) {
	rows, err := p.quantities(ctx, a, model.ReportQuery{Period: query.Period, Filter: query.Filter, By: []model.Dimension{model.DimHour}})
	if err != nil {
		return period, false, err
	}
	var hours []model.Moment
	for _, row := range rows {
		if start, err := time.Parse(time.RFC3339, row.Values[0]); err == nil && row.Requests > 0 {
			hours = append(hours, model.Moment{At: model.MicrosOf(start), Requests: row.Requests})
		}
	}
	slices.SortFunc(hours, func(a, b model.Moment) int { return cmp.Compare(b.At, a.At) })
	var requests int64
	for i, hour := range hours {
		if i == 0 {
			period.To = min(hour.At+model.Hour, query.Period.To)
		} else if requests >= int64(query.Limit)*model.OneRequest || period.To-hour.At > longestScan {
			return period, true, nil
		}
		// An hour that the period cuts may hold nothing before the cut.
		if hour.At+model.Hour <= query.Period.To {
			requests += hour.Requests
		}
		period.From = max(hour.At, query.Period.From)
	}
	return period, false, nil
}

// billedRequests returns a page of one cluster's requests, and one more if there is one.
func (p *Pipeline) billedRequests(ctx context.Context, cluster string, period model.Interval, calls map[billedCall]bool, query model.RequestQuery) (requests []model.ClusterRequest, err error) {
	zone, err := p.Config().Location()
	if err != nil {
		return nil, err
	}
	match := store.RequestMatch{
		Verb:       query.Filter[model.DimVerb][0],
		Users:      namesIn(calls, func(c billedCall) string { return c.user }),
		Namespaces: namesIn(calls, func(c billedCall) string { return c.namespace }),
	}
	rules := p.Config().Rules()
	err = p.store.NewestRequests(ctx, cluster, period, match, func(r model.Request) bool {
		local := r.Received.Time().In(zone)
		hour := local.Add(-time.Duration(local.Minute()*60+local.Second()) * time.Second).Format(time.RFC3339)
		payer := attribute.ChargedNamespace(rules, &r)
		if !calls[billedCall{cluster, hour, r.Caller.User, r.Namespace}] || !query.Filter.Keeps(model.DimResource, r.Call.ResourceName()) ||
			!query.Filter.Keeps(model.DimComponent, attribute.Classify(rules, r.Caller).Component) ||
			payer != "" && !query.Filter.Keeps(model.DimNamespace, payer) {
			return true
		}
		requests = append(requests, model.ClusterRequest{Cluster: cluster, Request: r})
		// Requests of one microsecond stay on one page, since pages are cut by time.
		return len(requests) <= query.Limit || r.Received == requests[query.Limit-1].Received
	})
	return requests, err
}

// namesIn lists the distinct values of one field, or none if there are too many for a query.
func namesIn(calls map[billedCall]bool, field func(billedCall) string) []string {
	names := map[string]bool{}
	for call := range calls {
		names[field(call)] = true
	}
	if len(names) > maxNamesInQuery {
		return nil
	}
	return slices.Sorted(maps.Keys(names))
}
