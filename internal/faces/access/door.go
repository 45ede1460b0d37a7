package access

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/kubetoll/kubetoll/internal/faces/access/signon"
	"github.com/kubetoll/kubetoll/internal/ground/credentials"
)

// The cookies that hold a session. The first holds a token itself, so that revoking it ends the session.
const (
	TokenCookie   = "kubetoll_token"
	SessionCookie = "kubetoll_session"
)

// Refused says why someone is not let in.
type Refused = signon.Refused

// ErrNobody refuses a request that has neither a token nor a session.
var ErrNobody = Refused{Reason: "Send a token as `Authorization: Bearer TOKEN`. `kubetoll token create` makes one."}

// Door finds out who is asking, for the console and the API alike.
type Door struct {
	// Verify returns what a token allows, or credentials.ErrUnknownToken.
	Verify func(token string) (credentials.Grant, error)
	// SignOn may be nil.
	SignOn *signon.Provider
}

// Identify goes by the Authorization header if there is one, and else by the session.
func (d Door) Identify(r *http.Request) (Viewer, error) {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		if token = strings.TrimSpace(token); d.SignOn != nil && strings.Count(token, ".") == 2 {
			return viewerOf(d.SignOn.Bearer(r.Context(), token))
		}
		return d.Token(token)
	}
	if cookie, err := r.Cookie(SessionCookie); err == nil && d.SignOn != nil {
		return viewerOf(d.SignOn.Resume(cookie.Value))
	}
	cookie, err := r.Cookie(TokenCookie)
	if err != nil {
		return Viewer{}, ErrNobody
	}
	return d.token(cookie.Value, "Your session ended, since its token", "was revoked")
}

// Token accepts an admin's, a viewer's or a team's token. A cluster's only sends events.
func (d Door) Token(token string) (Viewer, error) {
	return d.token(token, "That token", "is unknown, or was revoked")
}

func (d Door) token(token, subject, unknown string) (Viewer, error) {
	grant, err := d.Verify(token)
	viewer := granted(grant)
	if expired, ok := errors.AsType[credentials.ExpiredError](err); ok {
		unknown = "expired at " + signon.Clock(expired.At)
	} else if err == nil && viewer.role != "" {
		viewer.id = fmt.Sprintf("token %x", sha256.Sum256([]byte(token)))
		return viewer, nil
	} else if err == nil {
		unknown = "only sends a cluster's events"
	} else if !errors.Is(err, credentials.ErrUnknownToken) {
		return Viewer{}, err
	}
	return Viewer{}, Refused{Reason: subject + " " + unknown + "."}
}

func viewerOf(person signon.Person, err error) (Viewer, error) {
	if err != nil {
		return Viewer{}, err
	}
	viewer := granted(person.Grant)
	viewer.person, viewer.id = person.Name, "person "+person.Subject
	return viewer, nil
}

func granted(grant credentials.Grant) Viewer {
	switch {
	case grant.Role == credentials.Admin, grant.Role == credentials.Viewer:
		return Viewer{role: grant.Role}
	case len(grant.TeamNames()) > 0:
		return Team(grant.TeamNames()...)
	}
	return Viewer{}
}
