package diagnose

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/attribute"
	"github.com/kubetoll/kubetoll/internal/ground/config"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/advise"
	"github.com/kubetoll/kubetoll/store"
)

// Unmatched warns of the settings in force that have matched nothing in the data, apart from those that config.Warnings names.
func (s *Service) Unmatched(ctx context.Context) ([]model.KeyError, error) {
	settings := s.config()
	usage, err := s.store.ReadUsage(ctx, "")
	if err != nil {
		return nil, err
	}
	labels, err := s.newestLabels(ctx)
	if err != nil {
		return nil, err
	}
	clusters := slices.Sorted(maps.Keys(usage.Days()))
	seen := make([]advise.Seen, len(clusters))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(4)
	for i, cluster := range clusters {
		seen[i] = advise.Seen{Cluster: cluster, Labels: labels[cluster]}
		reads.Go(func() error { return s.see(ctx, usage, &seen[i]) })
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	known := config.Warnings(settings)
	return slices.DeleteFunc(advise.Unmatched(settings, seen), func(warning model.KeyError) bool {
		return slices.ContainsFunc(known, func(other model.KeyError) bool {
			return other.Key == warning.Key || strings.HasPrefix(other.Key, warning.Key+".")
		})
	}), nil
}

// see reads only what some setting needs.
func (s *Service) see(ctx context.Context, usage *store.UsageReader, seen *advise.Seen) (err error) {
	settings, days := s.config(), usage.Days()[seen.Cluster]
	var end model.Micros
	for _, day := range days {
		end = max(end, day.Hours.To)
	}
	seen.Until = model.Date(end.Time().Format(time.DateOnly))
	personal := slices.ContainsFunc(settings.Owners.Rules, func(rule model.OwnerRule) bool { return rule.Personal() })
	if end != 0 && (personal || len(settings.Shared)+len(settings.Proxies)+len(settings.Callers) > 0) {
		seen.Callers, err = s.seenCallers(ctx, seen.Cluster, model.Interval{From: end - model.Day, To: end})
	}
	if err != nil || len(settings.Owners.Rules) == 0 {
		return err
	}
	all := model.Interval{From: days[0].Start, To: days[len(days)-1].Start + model.Day}
	return usage.SumUsage(ctx, model.UsageQuery{Cluster: seen.Cluster, Period: all, ByNamespace: true, BySubject: personal}, func(sum *model.UsageSum) {
		seen.Payers = append(seen.Payers, sum.Payer)
	})
}

func (s *Service) seenCallers(ctx context.Context, cluster string, period model.Interval) ([]advise.SeenCaller, error) {
	callers, err := s.store.Callers(ctx, cluster, period, nil)
	slices.SortFunc(callers, func(a, b model.CallerCount) int {
		return cmp.Or(cmp.Compare(a.User, b.User), cmp.Compare(a.Impersonated, b.Impersonated))
	})
	rules, seen := s.config().Rules(), make([]advise.SeenCaller, len(callers))
	for i, c := range callers {
		seen[i] = advise.SeenCaller{CallerCount: c, Own: attribute.Classify(rules, &model.Caller{User: c.User, Groups: c.Groups, Principal: c.Principal})}
		if c.Impersonated != "" {
			seen[i].As = attribute.Classify(rules, &model.Caller{User: c.Impersonated, Groups: c.ImpersonatedGroups})
		}
	}
	return seen, err
}

// newestLabels is by cluster and namespace. It is empty unless a label names owners.
func (s *Service) newestLabels(ctx context.Context) (map[string]map[string]map[string]string, error) {
	if s.config().Owners.Label == "" {
		return nil, nil
	}
	history, err := s.store.NamespaceHistory(ctx)
	labels := map[string]map[string]map[string]string{}
	for _, change := range history {
		if labels[change.Cluster] == nil {
			labels[change.Cluster] = map[string]map[string]string{}
		}
		labels[change.Cluster][change.Namespace] = change.Labels
	}
	return labels, err
}
