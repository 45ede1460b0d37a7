package credentials

import (
	"slices"
	"strings"
)

// Role is the kind of thing that a token allows.
type Role string

// The roles.
const (
	// Cluster may send one cluster's events.
	Cluster Role = "cluster"
	// Team may see what some teams pay for, in the console and the API.
	Team Role = "team"
	// Viewer may see all teams and clusters.
	Viewer Role = "viewer"
	// Admin may also see kubetoll's own setup.
	Admin Role = "admin"
)

// Grant is what a token allows.
type Grant struct {
	Role Role `json:"role"`
	// Name is the cluster's, or the only team's.
	Name string `json:"name,omitempty"`
	// Teams takes the place of Name for several, and is sorted. A release that knows only Name refuses the token.
	Teams []string `json:"teams,omitempty"`
}

// ForTeams grants the sight of some teams.
func ForTeams(names ...string) Grant {
	if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) == 1 {
		return Grant{Role: Team, Name: names[0]}
	}
	return Grant{Role: Team, Teams: names}
}

// TeamNames is empty for any role but Team.
func (g Grant) TeamNames() []string {
	switch {
	case g.Role != Team:
		return nil
	case g.Name != "":
		return []string{g.Name}
	}
	return g.Teams
}

// Equal reports whether two grants allow the same.
func (g Grant) Equal(other Grant) bool {
	return g.Role == other.Role && g.Name == other.Name && slices.Equal(g.Teams, other.Teams)
}

// Overlaps reports whether two grants are equal, or share a team.
func (g Grant) Overlaps(other Grant) bool {
	return g.Equal(other) || slices.ContainsFunc(g.TeamNames(), func(team string) bool { return slices.Contains(other.TeamNames(), team) })
}

func (g Grant) String() string {
	if len(g.Teams) > 0 {
		return "teams " + strings.Join(g.Teams, ", ")
	}
	return strings.TrimSpace(string(g.Role) + " " + g.Name)
}
