package finance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Adjust records a transfer for its cluster's next close, and fills in the rest of it. The cluster may be left
// out if there is only one. If an equal transfer already waits, it records nothing and says so.
func (s *Service) Adjust(ctx context.Context, adjustment *model.Adjustment) (waiting bool, err error) {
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
	return false, s.store.SaveAdjustment(ctx, *adjustment)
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
