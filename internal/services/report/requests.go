package report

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

// RequestQuery asks for the requests behind a report's row.
type RequestQuery struct {
	Period model.Interval
	// Filter is as in a ReportQuery. It must name one namespace, component, verb and resource.
	Filter model.Filter
	Limit  int
}

// RequestPage is the newest requests of a period, newest first.
type RequestPage struct {
	Requests []ClusterRequest
	// Older, unless zero, is the end of the period that holds the next page.
	Older model.Micros
}

// ClusterRequest is a request with its cluster.
type ClusterRequest struct {
	Cluster string
	model.Request
}

// billedCall says that a report's row holds a user's calls to a namespace in one hour.
type billedCall struct {
	cluster, hour, user, namespace string
}

// Requests lists the requests behind a report's row. Facts know no payer, so the report says whose requests, in
// which hours, were charged under the filter. A team thus sees a namespace only for the time that it owned it.
func (s *Service) Requests(ctx context.Context, query RequestQuery) (page RequestPage, err error) {
	for _, dimension := range []model.Dimension{model.DimNamespace, model.DimComponent, model.DimVerb, model.DimResource} {
		if len(query.Filter[dimension]) != 1 {
			return page, errors.New("a list of requests needs one " + string(dimension))
		}
	}
	snapshot, err := s.Snapshot(ctx, true)
	if err != nil {
		return page, err
	}
	period, more, err := snapshot.newestHours(ctx, query)
	if err != nil || period.To == 0 {
		return page, err
	}
	rows, err := snapshot.quantities(ctx, model.ReportQuery{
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
		requests, err := s.billedRequests(ctx, cluster, period, calls, query)
		if err != nil {
			return page, err
		}
		page.Requests = append(page.Requests, requests...)
	}
	slices.SortStableFunc(page.Requests, func(a, b ClusterRequest) int {
		return cmp.Or(cmp.Compare(b.Received, a.Received), cmp.Compare(a.Cluster, b.Cluster))
	})
	if more {
		page.Older = period.From
	}
	if len(page.Requests) > query.Limit {
		page.Older = page.Requests[query.Limit-1].Received
		page.Requests = slices.DeleteFunc(page.Requests, func(r ClusterRequest) bool { return r.Received < page.Older })
	}
	return page, nil
}

// newestHours narrows a query's period to the newest hours that fill a page, and says whether there are older ones.
func (s *Snapshot) newestHours(ctx context.Context, query RequestQuery) (period model.Interval, more bool, err error) {
	histories, err := s.store.Fleet().Histories(ctx, query.Filter[model.DimCluster])
	if err != nil {
		return period, false, err
	}
	var end model.Micros
	for _, history := range histories {
		end = max(end, history.To-1)
	}
	// Most pages are filled by the last days, and hours are not rolled up.
	lastDays := query
	if lastDays.Period.From = min(end, query.Period.To).Floor(model.Day) - longestScan; lastDays.Period.From > query.Period.From {
		if period, more, err = s.newestHoursIn(ctx, lastDays); more || err != nil {
			return period, more, err
		}
	}
	return s.newestHoursIn(ctx, query)
}

func (s *Snapshot) newestHoursIn(ctx context.Context, query RequestQuery) (period model.Interval, more bool, err error) {
	rows, err := s.quantities(ctx, model.ReportQuery{Period: query.Period, Filter: query.Filter, By: []model.Dimension{model.DimHour}})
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
func (s *Service) billedRequests(ctx context.Context, cluster string, period model.Interval, calls map[billedCall]bool, query RequestQuery) (requests []ClusterRequest, err error) {
	zone, err := s.config().Location()
	if err != nil {
		return nil, err
	}
	match := store.RequestMatch{
		Verb:       query.Filter[model.DimVerb][0],
		Users:      namesIn(calls, func(c billedCall) string { return c.user }),
		Namespaces: namesIn(calls, func(c billedCall) string { return c.namespace }),
	}
	rules := s.config().Rules()
	err = s.store.NewestRequests(ctx, cluster, period, match, func(r model.Request) bool {
		local := r.Received.Time().In(zone)
		hour := local.Add(-time.Duration(local.Minute()*60+local.Second()) * time.Second).Format(time.RFC3339)
		payer := attribute.ChargedNamespace(rules, &r)
		if !calls[billedCall{cluster, hour, r.Caller.User, r.Namespace}] || !query.Filter.Keeps(model.DimResource, r.Call.ResourceName()) ||
			!query.Filter.Keeps(model.DimComponent, attribute.Classify(rules, r.Caller).Component) ||
			payer != "" && !query.Filter.Keeps(model.DimNamespace, payer) {
			return true
		}
		requests = append(requests, ClusterRequest{Cluster: cluster, Request: r})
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
