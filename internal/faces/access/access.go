// Package access leads from a token to what it may see. A face reads only through a Source that a Viewer has narrowed.
package access

import (
	"fmt"

	"github.com/kubetoll/kubetoll/internal/ground/credentials"
)

// Viewer is someone who may see everything, or one team. The zero Viewer may see nothing.
type Viewer struct {
	admin bool
	team  string
}

// Forbidden says, in words for the viewer, why an answer is refused.
type Forbidden string

func (f Forbidden) Error() string { return string(f) }

// ErrWholeClusters refuses a team an answer that cannot be cut down to it.
const ErrWholeClusters Forbidden = "This is about whole clusters, so it needs an admin's token."

// Identify accepts an admin's or a team's token. Any other is credentials.ErrUnknownToken: a cluster's only sends events.
func Identify(token string, verify func(token string) (credentials.Grant, error)) (Viewer, error) {
	if token == "" {
		return Viewer{}, credentials.ErrUnknownToken
	}
	switch grant, err := verify(token); {
	case err != nil:
		return Viewer{}, err
	case grant.Role == credentials.Admin:
		return Admin(), nil
	case grant.Role == credentials.Team && grant.Name != "":
		return Team(grant.Name), nil
	}
	return Viewer{}, credentials.ErrUnknownToken
}

// Admin may see everything.
func Admin() Viewer { return Viewer{admin: true} }

// Team may see what that team pays for.
func Team(name string) Viewer { return Viewer{team: name} }

// IsAdmin reports whether the viewer may see everything.
func (v Viewer) IsAdmin() bool { return v.admin }

// OwnTeam is empty for an admin.
func (v Viewer) OwnTeam() string { return v.team }

// As looks through the eyes of a team that the viewer may see. For no team, it is the viewer.
func (v Viewer) As(team string) (Viewer, error) {
	switch {
	case team == "":
		return v, nil
	case v.admin || team == v.team:
		return Team(team), nil
	}
	return v, v.otherTeam()
}

// otherTeam is the same whether or not the team that was asked for exists.
func (v Viewer) otherTeam() Forbidden {
	return Forbidden(fmt.Sprintf("Your token shows only the team %s.", v.team))
}
