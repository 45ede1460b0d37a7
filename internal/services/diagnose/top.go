package diagnose

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/attribute"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/advise"
	"github.com/kubetoll/kubetoll/internal/services/report"
)

// Top ranks the callers of the last minutes, or of a period. It shows a request as soon as that is stored.
func (s *Service) Top(ctx context.Context, query model.TopQuery) (model.Top, error) {
	now, clusters := model.MicrosOf(s.now()), query.Filter[model.DimCluster]
	period, err := s.topPeriod(ctx, clusters, query.Period, now)
	if err != nil || period.To == 0 {
		return model.Top{By: cmp.Or(query.By, model.ByCPU)}, err
	}
	owners, err := s.reports.OwnersAt(ctx, period.To-1)
	if err != nil {
		return model.Top{}, err
	}
	loads, err := s.chargedLoads(ctx, clusters, period, owners)
	top := advise.Top(loads, period, query)
	top.Live = period.To > now-model.Second
	return top, err
}

// topPeriod closes a period's bounds. It is zero if none was asked for and there are no requests.
func (s *Service) topPeriod(ctx context.Context, clusters []string, asked model.Interval, now model.Micros) (model.Interval, error) {
	period := asked
	period.To = cmp.Or(asked.To, now.Floor(model.Second))
	if asked == (model.Interval{}) {
		newest, err := s.store.Fleet().NewestRequest(ctx, clusters, period.To)
		if err != nil || newest == 0 {
			return model.Interval{}, err
		}
		if newest < period.To-model.DefaultTopPeriod {
			period.To = newest.Floor(model.Second) + model.Second
		}
	}
	switch period.From = cmp.Or(asked.From, period.To-model.DefaultTopPeriod); {
	case period.From >= period.To:
		return period, model.Mistakef("--from lies in the future")
	case period.To-period.From > model.LongestTopPeriod+model.Minute:
		return period, model.Mistakef("top looks at %d hours at most: narrow the period, or use report --by caller", model.LongestTopPeriod/model.Hour)
	}
	return period, nil
}

// chargedLoads reads a period's loads by its TrendStep. Without owners they have no teams.
func (s *Service) chargedLoads(ctx context.Context, clusters []string, period model.Interval, owners report.Owners) ([]advise.ChargedLoad, error) {
	loads, err := s.store.Fleet().CallLoads(ctx, clusters, period, advise.TrendStep(period))
	rules, charged := s.config().Rules(), make([]advise.ChargedLoad, len(loads))
	for i, load := range loads {
		class := attribute.Classify(rules, load.Sample.Caller)
		// What is split over all namespaces shows as the platform's.
		payer := model.Payer{Namespace: cmp.Or(attribute.ChargedNamespace(rules, &load.Sample), model.Platform)}
		if load.Payer != nil {
			payer = *load.Payer
		} else if class.Kind == model.PersonCaller {
			payer.Subject, payer.Groups = class.Names, payingGroups(load.Sample.Caller, class)
		}
		charged[i] = advise.ChargedLoad{CallLoad: load, Name: cmp.Or(load.Caller, class.Name, model.Anonymous), Class: class, Namespace: payer.Namespace}
		if owners != nil {
			for _, share := range owners(load.Cluster, payer) {
				charged[i].Teams = append(charged[i].Teams, share.Team)
			}
		}
	}
	return charged, err
}

func payingGroups(caller *model.Caller, class model.CallerClass) string {
	groups := caller.Groups
	if class.User != caller.User {
		groups = caller.ImpersonatedGroups
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(groups))), "\n")
}
