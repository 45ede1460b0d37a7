package finance

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/pause"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/store"
)

const monthEndEvery = 15 * time.Minute

// KeepBooks closes, exports and seals months as they fall due, and expires facts, until ctx ends. Any number of processes may
// run it. After each pass, overdue is told how many months of clusters were due and refused.
func (s *Service) KeepBooks(ctx context.Context, overdue func(int)) {
	m := monthEnd{Service: s}
	for {
		if err := m.pass(ctx); err != nil && ctx.Err() == nil {
			s.log.Warn("could not finish the month end; trying again later", "error", err)
		}
		overdue(len(m.refused))
		if !pause.For(ctx, monthEndEvery) {
			return
		}
	}
}

type monthEnd struct {
	*Service
	// refused holds the last pass's reasons, so that each is logged once.
	refused map[model.ClusterMonth]string
}

func (m *monthEnd) pass(ctx context.Context) error {
	closeErr, exportErr := m.closeDue(ctx), m.exportClosed(ctx)
	sealed, sealErr := m.SealDue(ctx)
	for _, month := range sealed {
		m.log.Info("sealed a month and dropped its requests", "cluster", month.Cluster, "month", month.Month)
	}
	return errors.Join(closeErr, exportErr, sealErr, m.Expire(ctx))
}

// closeDue closes the oldest month first, and never forces.
func (m *monthEnd) closeDue(ctx context.Context) error {
	due, err := m.dueMonths(ctx)
	if err != nil {
		return err
	}
	refused := map[model.ClusterMonth]string{}
	var failures []error
	for _, month := range slices.Sorted(maps.Keys(due)) {
		outcomes, err := m.closeEach(store.Latest(ctx), month, due[month])
		failures = append(failures, err)
		for cluster, err := range outcomes {
			key := model.ClusterMonth{Cluster: cluster, Month: month}
			if refusal, isRefusal := errors.AsType[*Refusal](err); isRefusal {
				if refused[key] = refusal.Error(); refused[key] != m.refused[key] {
					m.log.Warn("a month is due, but was not closed", "cluster", cluster, "month", month, "reasons", refusal.Reasons)
				}
			} else if err != nil {
				failures = append(failures, fmt.Errorf("close %s of cluster %s: %w", month, cluster, err))
			}
		}
	}
	m.refused = refused
	return errors.Join(failures...)
}

// closeEach returns each cluster's outcome. Unlike in Close, one's refusal holds up no other.
func (m *monthEnd) closeEach(ctx context.Context, month model.Month, clusters []string) (map[string]error, error) {
	c := closer{Service: m.Service, CloseRequest: CloseRequest{Month: month}, config: m.config()}
	all, err := c.admit(ctx)
	if errors.Is(err, model.ErrNothingBilled) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	outcomes := map[string]error{}
	all = slices.DeleteFunc(all, func(b billed) bool {
		if slices.Contains(clusters, b.Cluster) {
			outcomes[b.Cluster] = c.refuseUnpriced(b)
			return outcomes[b.Cluster] != nil
		}
		return true
	})
	if c.settle(ctx, all...) != nil {
		// Only settling a cluster alone tells whether the failure was its own.
		all = slices.DeleteFunc(all, func(b billed) bool {
			outcomes[b.Cluster] = c.settle(ctx, b)
			return outcomes[b.Cluster] != nil
		})
	}
	failures := m.together(ctx, len(all), nil, func(ctx context.Context, i int) error {
		statement, own, err := c.commit(ctx, all[i].Books, nil)
		if own {
			m.log.Info("closed a month", "cluster", statement.Cluster, "month", month, "total", statement.Config.Currency.Format(statement.Total))
		}
		return err
	})
	for i, b := range all {
		outcomes[b.Cluster] = failures[i]
	}
	if !slices.Contains(failures, nil) {
		return outcomes, nil
	}
	return outcomes, m.reports.RefreshCharges(ctx)
}

// dueMonths lists the clusters of each open month, from their first request on, that ended long enough ago.
func (m *monthEnd) dueMonths(ctx context.Context) (map[model.Month][]string, error) {
	config := m.config()
	if config.Finance.CloseAfterDays == nil {
		return nil, nil
	}
	zone, err := config.Location()
	if err != nil {
		return nil, err
	}
	presences, err := m.store.Presences(ctx, model.Interval{})
	if err != nil {
		return nil, err
	}
	closed, err := m.closedSet(ctx)
	if err != nil {
		return nil, err
	}
	// Even with no days of grace, the last hour's events are still on their way.
	running := model.MonthOf(model.MicrosOf(m.now())-model.Micros(*config.Finance.CloseAfterDays)*model.Day-model.HourGrace, zone)
	due := map[model.Month][]string{}
	for cluster, presence := range presences {
		for month := model.MonthOf(presence.First, zone); month < running; month = month.Add(1) {
			if _, isClosed := closed[model.ClusterMonth{Cluster: cluster, Month: month}]; !isClosed {
				due[month] = append(due[month], cluster)
			}
		}
	}
	return due, nil
}
