package finance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/ground/config"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/closing"
	"github.com/kubetoll/kubetoll/store"
)

// Adjust records a transfer for its cluster's next close, and fills in the rest of it. The cluster may be left
// out if there is only one. If an equal transfer already waits, it records nothing and says so.
// Without force, it refuses one that looks like a slip.
func (s *Service) Adjust(ctx context.Context, adjustment *model.Adjustment, force bool) (waiting bool, err error) {
	clusters, err := s.reports.Clusters(ctx)
	if err != nil {
		return false, err
	}
	clusters = slices.Compact(slices.Sorted(slices.Values(append(clusters, s.config().ClusterNames()...))))
	if adjustment.Cluster == "" && len(clusters) == 1 {
		adjustment.Cluster = clusters[0]
	}
	if !slices.Contains(clusters, adjustment.Cluster) {
		return false, unknownCluster(adjustment.Cluster, clusters)
	}
	books, err := s.readBooks(ctx, adjustment.Cluster)
	if err != nil {
		return false, err
	}
	adjustment.Recorded = model.MicrosOf(s.now())
	if books.Identify(adjustment) {
		return true, nil
	}
	if !force {
		if err := s.refuseSlips(ctx, adjustment); err != nil {
			return false, err
		}
	}
	return false, s.store.SaveAdjustment(ctx, *adjustment)
}

// refuseSlips checks a transfer against the teams and the bills that its cluster has had.
func (s *Service) refuseSlips(ctx context.Context, a *model.Adjustment) error {
	var teams []string
	for _, team := range config.TeamNames(s.config()) {
		teams = append(teams, team.Name)
	}
	var most model.Money
	months, err := s.reports.RecordedMonths(ctx, model.Months{}, a.Cluster)
	if err != nil {
		return err
	}
	// One at a time, since their currencies may differ.
	for _, key := range months[max(0, len(months)-monthsToCheck):] {
		report, err := s.reports.Report(ctx, model.ReportQuery{Month: key.Month, By: []model.Dimension{model.DimTeam}, Filter: model.Filter{model.DimCluster: {a.Cluster}}})
		if err != nil {
			return err
		}
		for _, row := range report.Rows {
			teams = append(teams, row.Values[0])
		}
		if len(report.Months) > 0 && report.Currency.Code() == a.Currency.Code() {
			most = max(most, report.Total.Cost, report.Months[0].WholeBill)
		}
	}
	if slips := closing.Slips(a, teams, most); len(slips) > 0 {
		return fmt.Errorf("the transfer was not recorded:\n  %s\n--force records it anyway", strings.Join(slips, "\n  "))
	}
	return nil
}

// monthsToCheck is how many of a cluster's latest months a transfer is held against.
const monthsToCheck = 12

// Cancel withdraws a transfer that no statement has booked.
func (s *Service) Cancel(ctx context.Context, id string) (model.Adjustment, error) {
	ctx = store.Latest(ctx)
	find := func() (model.Adjustment, error) {
		all, err := s.Adjustments(ctx, "")
		switch at := slices.IndexFunc(all, func(a model.BookedAdjustment) bool { return strings.EqualFold(a.ID, strings.TrimSpace(id)) }); {
		case err != nil:
			return model.Adjustment{}, err
		case at < 0:
			return model.Adjustment{}, model.Absentf("there is no transfer %.40q: `kubetoll adjust --list` shows each one's ID", id)
		case all[at].Month != "":
			return model.Adjustment{}, fmt.Errorf("statement %s-%s has booked this transfer: to undo it, record the opposite one", all[at].Month, all[at].Cluster)
		default:
			return all[at].Adjustment, nil
		}
	}
	adjustment, err := find()
	if err != nil || adjustment.Cancelled != 0 {
		return adjustment, err
	}
	adjustment.Cancelled = model.MicrosOf(s.now())
	if err := s.store.SaveAdjustment(ctx, adjustment); err != nil {
		return adjustment, err
	}
	// A close may have booked it meanwhile.
	return find()
}

func unknownCluster(name string, known []string) error {
	switch {
	case len(known) == 0:
		return errors.New("there is no cluster yet: import requests, or configure one")
	case name == "":
		return fmt.Errorf("name the cluster whose statement is to book the transfer, with --cluster: %s", strings.Join(known, ", "))
	}
	return fmt.Errorf("there is no cluster %q: use %s", name, strings.Join(known, ", "))
}

// Adjustments returns the transfers of one cluster, or of all, oldest first.
func (s *Service) Adjustments(ctx context.Context, cluster string) ([]model.BookedAdjustment, error) {
	books, err := s.readBooks(ctx, cluster)
	if err != nil {
		return nil, err
	}
	all := make([]model.BookedAdjustment, len(books.Adjustments))
	for i, adjustment := range books.Adjustments {
		all[i].Adjustment = adjustment
		if statement := books.BookedIn(adjustment.ID); statement != nil {
			all[i].Month = statement.Month
		}
	}
	return all, nil
}
