package diagnose

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/attribute"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/advise"
)

const (
	// Half an hour shows six ticks of the slowest timer that counts as polling.
	shortestWindow = 30 * model.Minute
	// maxEarlierCallers bounds the callers that are judged over all of a busy cluster's window.
	maxEarlierCallers    = 200
	clustersJudgedAtOnce = 4
)

// Findings looks for wasteful and suspect callers, and prices what they do.
func (s *Service) Findings(ctx context.Context, query model.FindingsQuery) (model.Findings, error) {
	findings := model.Findings{Currency: s.config().Currency}
	clusters := []string{query.Cluster}
	var err error
	if query.Cluster == "" {
		if clusters, err = s.reports.Clusters(ctx); err != nil {
			return findings, err
		}
	}
	parts := make([]model.Findings, len(clusters))
	group, judging := errgroup.WithContext(ctx)
	group.SetLimit(clustersJudgedAtOnce)
	for i, cluster := range clusters {
		group.Go(func() (err error) {
			parts[i], err = s.findingsOf(judging, cluster, query)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return findings, err
	}
	for _, part := range parts {
		findings.Rows, findings.Windows = append(findings.Rows, part.Rows...), append(findings.Windows, part.Windows...)
		findings.Shortened = findings.Shortened || part.Shortened
	}
	advise.RankFindings(findings.Rows)
	if rows := findings.Rows; len(rows) > 0 && !slices.ContainsFunc(rows, func(f model.Finding) bool { return f.Currency.Code() != rows[0].Currency.Code() }) {
		findings.Currency = rows[0].Currency
	}
	err = s.recall(ctx, query.Cluster, &findings)
	return findings, err
}

func (s *Service) findingsOf(ctx context.Context, cluster string, query model.FindingsQuery) (found model.Findings, err error) {
	held, err := s.store.RequestExtent(ctx, cluster, model.Interval{To: cmp.Or(query.Period.To, model.MicrosOf(s.now())+model.ClockSlack)})
	if err != nil || held.To <= query.Period.From {
		return found, err
	}
	period := model.Interval{From: max(held.From, query.Period.From), To: held.To}
	whole := look{cluster: cluster, window: period, earliest: held.From, bill: query.Bill}
	if query.Window > 0 {
		whole.window.From = max(period.From, held.To-query.Window)
	}
	if query.Reach > 0 {
		from, err := s.reachBack(ctx, cluster, period, whole.window, query.Reach)
		if err != nil {
			return found, err
		}
		if whole.window.From = max(period.From, min(whole.window.From, from)); from == 0 {
			query.Requests = 0
		}
	}
	found.Rows, found.Shortened, err = s.findIn(ctx, whole, query.Requests)
	found.Shortened = found.Shortened || query.Reach > 0 && whole.window != period
	found.Windows = []model.Extent{{Cluster: cluster, Interval: whole.window}}
	return found, err
}

// reachBack returns the time from which a period holds so many requests, or zero. In a busy cluster, its newest part tells.
func (s *Service) reachBack(ctx context.Context, cluster string, period, newest model.Interval, requests int64) (model.Micros, error) {
	from, err := s.store.StartOfNewest(ctx, cluster, newest, requests)
	if err != nil || from != 0 || newest == period {
		return from, err
	}
	return s.store.StartOfNewest(ctx, cluster, period, requests)
}

// findIn is quick about a window of more than the given requests, unless that is zero. Most callers do all day what they
// do in its newest part, and are judged by that. Usage shows the others, such as nightly jobs, and only their
// requests are read for all of the window.
func (s *Service) findIn(ctx context.Context, whole look, requests int64) (found []model.Finding, shortened bool, err error) {
	newest := whole
	if requests > 0 {
		enough, err := s.store.StartOfNewest(ctx, whole.cluster, whole.window, requests)
		if err != nil {
			return nil, false, err
		}
		newest.window.From = max(whole.window.From, min(enough, whole.window.To-shortestWindow))
	}
	if newest.window == whole.window {
		found, err = s.detect(ctx, whole)
		return found, false, err
	}
	var earlier []model.Finding
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		found, err = s.detect(ctx, newest)
		return err
	})
	group.Go(func() (err error) {
		if whole.users, err = s.earlierCallers(ctx, whole, newest.window.From); err == nil {
			earlier, err = s.detect(ctx, whole)
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, false, err
	}
	return advise.AddEarlier(found, earlier), true, nil
}

// earlierCallers never returns nil, which would stand for all.
func (s *Service) earlierCallers(ctx context.Context, whole look, newestFrom model.Micros) ([]model.EarlierUser, error) {
	ranked, err := s.store.EarlierUsers(ctx, whole.cluster, whole.window, newestFrom, 2*maxEarlierCallers)
	rules := s.config().Rules()
	ranked = slices.DeleteFunc(ranked, func(user model.EarlierUser) bool {
		return attribute.Classify(rules, &model.Caller{User: user.Name}).Kind == model.ControlPlaneCaller
	})
	return append([]model.EarlierUser{}, ranked[:min(len(ranked), maxEarlierCallers)]...), err
}
