// Package access leads from a token or a sign-on to what it may see. A face reads only through a Source that a Viewer has narrowed.
package access

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/ground/credentials"
)

// Viewer is someone who may see everything, or some teams. The zero Viewer may see nothing.
type Viewer struct {
	// role is empty for nobody.
	role  credentials.Role
	teams []string
	// person is the name that a sign-on gave, if any.
	person string
	// id tells those who ask apart.
	id string
}

// Forbidden says, in words for the viewer, why an answer is refused.
type Forbidden string

func (f Forbidden) Error() string { return string(f) }

// The refusals of answers that cannot be cut down to a viewer.
const (
	ErrWholeClusters Forbidden = "This is about whole clusters, so only an admin or a viewer of all teams may see it."
	ErrAdminOnly     Forbidden = "This is about kubetoll's own setup, so only an admin may see it."
)

// Admin may see everything.
func Admin() Viewer { return Viewer{role: credentials.Admin} }

// ViewerOfAll may see every team and cluster, and nothing of kubetoll's own setup.
func ViewerOfAll() Viewer { return Viewer{role: credentials.Viewer} }

// Team may see what those teams pay for.
func Team(names ...string) Viewer {
	return Viewer{role: credentials.Team, teams: slices.Compact(slices.Sorted(slices.Values(names)))}
}

// IsAdmin reports whether the viewer may also see kubetoll's own setup.
func (v Viewer) IsAdmin() bool { return v.role == credentials.Admin }

// SeesAll reports whether the viewer may see every team, and whole clusters.
func (v Viewer) SeesAll() bool { return v.IsAdmin() || v.role == credentials.Viewer }

// Teams is empty for one who sees all.
func (v Viewer) Teams() []string { return slices.Clone(v.teams) }

// OwnTeam is empty unless the viewer sees exactly one team.
func (v Viewer) OwnTeam() string {
	if len(v.teams) == 1 {
		return v.teams[0]
	}
	return ""
}

// Person is empty for the holder of a token.
func (v Viewer) Person() string { return v.person }

// ID is the same for each request of one token or one person. It is no secret.
func (v Viewer) ID() string { return v.id }

// Role is admin, viewer or team.
func (v Viewer) Role() string { return string(v.role) }

// String words what the viewer may see: "admin", "team ml" or "teams ml, search".
func (v Viewer) String() string {
	if v.role == credentials.Team {
		return credentials.ForTeams(v.teams...).String()
	}
	return v.Role()
}

// As looks through the eyes of teams that the viewer may see. For no team, or an empty name, it is the viewer.
func (v Viewer) As(teams ...string) (Viewer, error) {
	switch {
	case strings.Join(teams, "") == "":
		return v, nil
	case v.SeesAll() || v.owns(teams...):
		return Team(teams...), nil
	}
	return v, v.otherTeam()
}

func (v Viewer) owns(teams ...string) bool {
	return !slices.ContainsFunc(teams, func(team string) bool { return !slices.Contains(v.teams, team) })
}

// otherTeam is the same whether or not the team that was asked for exists.
func (v Viewer) otherTeam() Forbidden {
	return Forbidden(fmt.Sprintf("You may see only the %s.", v))
}
