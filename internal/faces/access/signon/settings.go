// Package signon signs people on through an OpenID Connect provider, and maps their groups to what they may see.
package signon

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/credentials"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	usualSessionHours   = 12
	longestSessionHours = 30 * 24
)

// Settings are the file of --sign-on. They are no part of the configuration, which is stored and frozen in statements.
type Settings struct {
	Issuer   string `json:"issuer"`
	ClientID string `json:"client_id"`
	// ClientSecretFile is empty for a public client.
	ClientSecretFile string `json:"client_secret_file" config:"path"`
	CAFile           string `json:"ca_file" config:"path"`
	// Scopes follow "openid". By default they are profile and email, and groups if the provider has that.
	Scopes []string `json:"scopes"`
	// APIAudiences are those that a bearer JWT may be meant for. The default is ClientID.
	APIAudiences []string `json:"api_audiences"`
	// Claims hold a person's groups. A dot leads into an object.
	Claims []string `json:"claims"`

	Admins  []string `json:"admins"`
	Viewers []string `json:"viewers"`
	// Teams lists each team's groups. With TeamPrefix, a group also stands for the team that follows the prefix in its name.
	Teams      map[string][]string `json:"teams"`
	TeamPrefix string              `json:"team_prefix"`

	SessionHours   int    `json:"session_hours"`
	SessionKeyFile string `json:"session_key_file" config:"path"`
}

// Check names the first key that is wrong.
func (s *Settings) Check() error {
	issuer, err := url.Parse(s.Issuer)
	switch {
	case err != nil || issuer.Host == "" || issuer.Scheme != "https" && (issuer.Scheme != "http" || !isLoopback(issuer.Hostname())):
		return &model.KeyError{Key: "issuer", Problem: "give the provider's https:// address"}
	case strings.Contains(issuer.Path, "/.well-known/"):
		return &model.KeyError{Key: "issuer", Problem: "leave out /.well-known/ and what follows"}
	case s.ClientID == "":
		return &model.KeyError{Key: "client_id", Problem: "give the ID under which the provider knows kubetoll"}
	case s.SessionHours < 0 || s.SessionHours > longestSessionHours:
		return &model.KeyError{Key: "session_hours", Problem: fmt.Sprintf("give 1 to %d", longestSessionHours)}
	case len(s.Admins)+len(s.Viewers)+len(s.Teams)+len(s.TeamPrefix) == 0:
		return &model.KeyError{Key: "admins", Problem: "nobody could see anything: give admins, viewers, teams or team_prefix"}
	}
	if _, unnamed := s.Teams[""]; unnamed {
		return &model.KeyError{Key: "teams", Problem: "a team needs a name"}
	}
	return nil
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

func (s *Settings) sessionLife() time.Duration {
	return time.Duration(cmp.Or(s.SessionHours, usualSessionHours)) * time.Hour
}

// grant is the most that any of the groups allows. Its role is empty if none allows anything.
func (s *Settings) grant(groups ...string) credentials.Grant {
	switch {
	case shareAny(groups, s.Admins):
		return credentials.Grant{Role: credentials.Admin}
	case shareAny(groups, s.Viewers):
		return credentials.Grant{Role: credentials.Viewer}
	}
	var teams []string
	for team, members := range s.Teams {
		if shareAny(groups, members) {
			teams = append(teams, team)
		}
	}
	for _, group := range groups {
		if team, found := strings.CutPrefix(group, s.TeamPrefix); found && s.TeamPrefix != "" && team != "" {
			teams = append(teams, team)
		}
	}
	if len(teams) == 0 {
		return credentials.Grant{}
	}
	return credentials.ForTeams(teams...)
}

func shareAny(some, others []string) bool {
	return slices.ContainsFunc(some, func(name string) bool { return name != "" && slices.Contains(others, name) })
}
