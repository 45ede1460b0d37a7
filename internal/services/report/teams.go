package report

import (
	"context"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/billing"
)

// Owners returns the teams that pay for a payer's usage in a cluster. It is not safe for concurrent use.
type Owners func(cluster string, payer model.Payer) []model.TeamShare

// OwnersAt gives the owners at an instant by today's configuration. It reads no usage.
func (s *Service) OwnersAt(ctx context.Context, at model.Micros) (Owners, error) {
	config := s.config()
	zone, err := config.Location()
	var history []model.NamespaceChange
	if err == nil && config.Owners.Label != "" {
		history, err = s.store.Fleet().NamespaceHistory(ctx, "")
	}
	labels := map[string][]model.NamespaceChange{}
	for _, change := range history {
		labels[change.Cluster] = append(labels[change.Cluster], change)
	}
	finders := map[string]billing.TeamFinder{}
	return func(cluster string, payer model.Payer) []model.TeamShare {
		if _, made := finders[cluster]; !made {
			finders[cluster] = billing.NewTeamFinder(&billing.Terms{Cluster: cluster, Config: config, Labels: ownerLabels(labels[cluster], &config.Owners)}, zone)
		}
		return finders[cluster].Shares(payer, at)
	}, err
}
