package billing

import (
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// TeamFinder says who owns a payer in one cluster, without pricing anything. It is not safe for concurrent use.
type TeamFinder struct{ owners *owners }

// NewTeamFinder needs only the terms' cluster, configuration and labels.
func NewTeamFinder(terms *Terms, zone *time.Location) TeamFinder {
	return TeamFinder{newOwners(terms, zone)}
}

// Shares returns the teams that pay for a payer's usage at an instant.
func (f TeamFinder) Shares(payer model.Payer, at model.Micros) (shares []model.TeamShare) {
	for _, part := range f.owners.find(payer, at).teams {
		shares = append(shares, model.TeamShare{Team: part.team, Share: part.width()})
	}
	return shares
}
