package diagnose

import (
	"context"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// ChooseCluster checks a cluster's name against those that have data or are configured, or picks the only one.
func (s *Service) ChooseCluster(ctx context.Context, name string) (string, error) {
	withData, err := s.ObservedClusters(ctx)
	if err != nil {
		return "", err
	}
	configured := slices.Contains(s.config().ClusterNames(), name)
	switch {
	case name != "" && (configured || len(withData) == 0 || slices.Contains(withData, name)):
		return name, nil
	case name != "":
		return "", model.Mistakef("--cluster %.140q: there is data only for %s", name, strings.Join(withData, ", "))
	case len(withData) == 1:
		return withData[0], nil
	case len(withData) > 1:
		return "", model.Mistakef("there are several clusters (%s): name one with --cluster", strings.Join(withData, ", "))
	}
	return s.config().DefaultCluster()
}
