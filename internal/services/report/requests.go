package report

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/attribute"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/store"
)

const clustersListedAtOnce = 4

// RequestQuery asks for the requests behind a report's row.
type RequestQuery struct {
	Period model.Interval
	// Before, unless zero, is where the page ends.
	Before model.Micros
	// Filter is as in a ReportQuery. It must name one namespace, component, verb and resource.
	Filter model.Filter
	Limit  int
}

// RequestPage is the newest requests of a period, newest first.
type RequestPage struct {
	Requests []ClusterRequest
	// Older, unless zero, is the Before of the next page.
	Older model.Micros
	// Count is how many requests all pages hold. The filter may pay for only a part of each.
	Count int64
}

// ClusterRequest is a request with its cluster, and with its part of the usage. Usage is not kept for single requests,
// so that is the mean of the same user's like requests in the hour.
type ClusterRequest struct {
	Cluster string
	model.Request
	Bytes, CPUMicros int64
	// Share is the part of it that the query's filter pays for, from 0 to 1, and Cost is that part in whole currency units.
	Share, Cost float64
}

// Requests lists the requests behind a report's row. Facts know no payer, so the report says whose requests, in
// which hours, were charged under the filter. A team thus sees a namespace only for the time that it owned it.
func (s *Service) Requests(ctx context.Context, query RequestQuery) (page RequestPage, err error) {
	for _, dimension := range []model.Dimension{model.DimNamespace, model.DimComponent, model.DimVerb, model.DimResource} {
		if len(query.Filter[dimension]) != 1 {
			return page, model.Mistakef("a list of requests needs one %s", dimension)
		}
	}
	zone, err := s.config().Location()
	if err != nil {
		return page, err
	}
	snapshot, err := s.Snapshot(ctx, true)
	if err != nil {
		return page, err
	}
	days, err := snapshot.billedCalls(ctx, query.Period, query.Filter, model.DimDay, zone)
	if err != nil {
		return page, err
	}
	period := model.Interval{From: query.Period.From, To: min(query.Period.To, cmp.Or(query.Before, query.Period.To))}
	newestDays, olderDays := days.newest(period, query.Limit)
	if len(newestDays) == 0 {
		return page, nil
	}
	period.From = newestDays[len(newestDays)-1].From
	// Usage is read by whole hours, so that a page's end changes no mean.
	hours, err := snapshot.billedCalls(ctx, model.Interval{From: period.From, To: min(query.Period.To, newestDays[0].To+model.Hour)}, query.Filter, model.DimHour, zone)
	if err != nil {
		return page, err
	}
	within, olderHours := hours.newest(period, query.Limit)
	if len(within) > 0 {
		period.From = within[len(within)-1].From
	}
	if olderDays || olderHours {
		page.Older = period.From
	}
	if page.Requests, err = s.billedRequests(ctx, hours, within, query); err != nil {
		return page, err
	}
	if len(page.Requests) > query.Limit {
		page.Older = page.Requests[query.Limit-1].Received
		page.Requests = slices.DeleteFunc(page.Requests, func(r ClusterRequest) bool { return r.Received < page.Older })
	}
	rules := s.config().Rules()
	spread := slices.ContainsFunc(page.Requests, func(r ClusterRequest) bool { return attribute.ChargedNamespace(rules, &r.Request) == "" })
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return days.addOtherPayers(ctx, spread) })
	group.Go(func() error { return hours.addOtherPayers(ctx, spread) })
	if err := group.Wait(); err != nil {
		return page, err
	}
	for i := range page.Requests {
		hours.measure(&page.Requests[i])
	}
	page.Count = days.count()
	return page, nil
}

// billedRequests returns a page of each cluster's requests, and one more where there is one, newest first.
func (s *Service) billedRequests(ctx context.Context, hours *billedCalls, within []model.Interval, query RequestQuery) (all []ClusterRequest, err error) {
	if len(within) == 0 {
		return nil, nil
	}
	match := store.RequestMatch{
		Verb: query.Filter[model.DimVerb][0], Within: within,
		Users: hours.names(func(c billedCall) string { return c.user }), Namespaces: hours.names(func(c billedCall) string { return c.namespace }),
	}
	period, rules := model.Interval{From: within[len(within)-1].From, To: within[0].To}, s.config().Rules()
	clusters := map[string]bool{}
	for call := range hours.own {
		if call.during.From < period.To && call.during.To > period.From {
			clusters[call.cluster] = true
		}
	}
	found := make([][]ClusterRequest, len(clusters))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(clustersListedAtOnce)
	for i, cluster := range slices.Sorted(maps.Keys(clusters)) {
		group.Go(func() error {
			return s.store.NewestRequests(ctx, cluster, period, match, func(r model.Request) bool {
				payer := attribute.ChargedNamespace(rules, &r)
				if _, billed := hours.own[hours.callOf(cluster, &r)]; !billed || !query.Filter.Keeps(model.DimResource, r.Call.ResourceName()) ||
					!query.Filter.Keeps(model.DimComponent, attribute.Classify(rules, r.Caller).Component) ||
					payer != "" && !query.Filter.Keeps(model.DimNamespace, payer) {
					return true
				}
				found[i] = append(found[i], ClusterRequest{Cluster: cluster, Request: r})
				// Requests of one microsecond stay on one page, since pages are cut by time.
				return len(found[i]) <= query.Limit || r.Received == found[i][query.Limit-1].Received
			})
		})
	}
	err = group.Wait()
	all = slices.Concat(found...)
	slices.SortStableFunc(all, func(a, b ClusterRequest) int { return cmp.Compare(b.Received, a.Received) })
	return all, err
}

func localHour(at model.Micros, zone *time.Location) model.Interval {
	local := at.Time().In(zone)
	start := at.Floor(model.Minute) - model.Micros(local.Minute())*model.Minute
	return model.Interval{From: start, To: start + model.Hour}
}
