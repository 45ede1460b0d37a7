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
	maxEarlierCallers = 200
)

// Findings looks for wasteful and suspect callers, and prices what they do.
func (s *Service) Findings(ctx context.Context, query model.FindingsQuery) (model.Findings, error) {
	findings := model.Findings{Currency: s.config().Currency}
	clusters, err := s.reports.Clusters(ctx)
	if err != nil {
		return findings, err
	}
	period := model.Interval{From: query.Period.From, To: cmp.Or(query.Period.To, model.LatestTime)}
	for _, cluster := range clusters {
		if query.Cluster != "" && cluster != query.Cluster {
			continue
		}
		held, err := s.store.RequestExtent(ctx, cluster, model.Interval{To: period.To})
		if err != nil {
			return findings, err
		}
		if held.To <= period.From {
			continue
		}
		whole := look{cluster: cluster, window: model.Interval{From: max(held.From, period.From), To: held.To}, earliest: held.From, bill: query.Bill}
		if query.Window > 0 {
			whole.window.From = max(whole.window.From, held.To-query.Window)
		}
		rows, shortened, err := s.findIn(ctx, whole, query.Requests)
		if err != nil {
			return findings, err
		}
		findings.Rows, findings.Shortened = append(findings.Rows, rows...), findings.Shortened || shortened
		findings.Windows = append(findings.Windows, model.Extent{Cluster: cluster, Interval: whole.window})
	}
	advise.RankFindings(findings.Rows)
	return findings, nil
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
