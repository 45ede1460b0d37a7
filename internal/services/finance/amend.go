package finance

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/closing"
)

// Amend puts closed months under today's configuration without closing another. It returns
// what each cluster's next statement would book for earlier months, as provisional statements.
func (s *Service) Amend(ctx context.Context, months []model.Month, cluster string, dryRun bool) (Closing, error) {
	config := s.config()
	closed, err := s.store.ClosedMonths(ctx)
	if err != nil {
		return Closing{}, err
	}
	var clusters []string
	for _, c := range closed {
		if slices.Contains(months, c.Month) && (cluster == "" || cluster == c.Cluster) {
			clusters = append(clusters, c.Cluster)
		}
	}
	all, err := s.readAllBooks(ctx, slices.Compact(clusters))
	if err != nil {
		return Closing{}, err
	}
	amendments, notes, err := s.planAmendments(ctx, all, months, config, dryRun)
	if err == nil {
		err = s.applyAmendments(ctx, amendments, dryRun)
	}
	if err != nil {
		return Closing{}, err
	}
	pending := make([]model.Statement, len(all))
	err = cmp.Or(s.together(ctx, len(all), s.progress, func(ctx context.Context, i int) error {
		pending[i] = model.Statement{Cluster: all[i].Cluster, Basis: model.Basis{Month: all[i].nextToClose(), Config: all[i].Freeze(config)}}
		return s.addPending(ctx, all[i].Books, &pending[i])
	})...)
	if err != nil {
		return Closing{}, err
	}
	return Closing{Notes: notes, Chargeback: model.Chargeback{Statements: pending}}, nil
}

type plannedAmendment struct {
	books *closing.Books
	model.Amendment
}

// planAmendments records nothing. Its notes say what the amendments cannot do.
func (s *Service) planAmendments(ctx context.Context, all []billed, months []model.Month, config *model.Config, dryRun bool) (planned []plannedAmendment, notes []string, err error) {
	closed, err := s.closedSet(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, month := range months {
		before := len(planned)
		for _, b := range all {
			if b.Find(month) == nil {
				continue
			}
			c := closed[model.ClusterMonth{Cluster: b.Cluster, Month: month}]
			amendment, err := b.Amend(month, config, model.MicrosOf(s.now()))
			if err != nil {
				return nil, nil, err
			}
			sameRules := c.Rules.Equal(config.Rules())
			switch {
			case !sameRules && c.Seal != model.Unsealed:
				amendment.Config.Shared, amendment.Config.Proxies, amendment.Config.Callers = c.Rules.Shared, c.Rules.Proxies, c.Rules.Callers
				notes = append(notes, fmt.Sprintf("%s of cluster %s is sealed, so it keeps its `shared`, `proxies` and `callers`. The other settings apply.", month, c.Cluster))
			case !sameRules && dryRun:
				notes = append(notes, fmt.Sprintf("A preview cannot show what the new `shared`, `proxies` and `callers` do to %s of cluster %s.", month, c.Cluster))
			}
			if other, err := s.usage.HasOtherVersion(ctx, c.Cluster, c.Period); err != nil {
				return nil, nil, err
			} else if other {
				notes = append(notes, fmt.Sprintf("Another release attributed %s of cluster %s. Amending it applies this release's attribution, which a preview cannot show.", month, c.Cluster))
			}
			planned = append(planned, plannedAmendment{b.Books, amendment})
		}
		if len(planned) == before {
			return nil, nil, fmt.Errorf("%s is not closed, so there is nothing to amend", month)
		}
	}
	return planned, notes, nil
}

// applyAmendments enters amendments in their books and, unless dryRun, in the store, whose usage then follows them.
func (s *Service) applyAmendments(ctx context.Context, planned []plannedAmendment, dryRun bool) error {
	var clusters []string
	for _, amendment := range planned {
		amendment.books.Amendments[amendment.Month] = amendment.Amendment
		clusters = append(clusters, amendment.books.Cluster)
	}
	if !dryRun {
		if err := cmp.Or(s.together(ctx, len(planned), nil, func(ctx context.Context, i int) error {
			return s.store.SaveAmendment(ctx, clusters[i], planned[i].Amendment)
		})...); err != nil {
			return err
		}
	}
	return s.usage.Settle(ctx, slices.Compact(slices.Sorted(slices.Values(clusters)))...)
}
