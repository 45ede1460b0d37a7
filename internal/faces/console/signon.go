package console

import (
	"net/http"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/faces/access/signon"
)

// CallbackPath is where the provider sends people back to.
const CallbackPath = "/login/callback"

const (
	// Each attempt has a cookie of its own, so that several tabs can sign on at once.
	attemptCookie = "kubetoll_attempt_"
	// A longer link would not fit in that cookie.
	longestNext = 1500
)

func (c *console) beginSignOn(w http.ResponseWriter, r *http.Request) {
	next := c.localPath(r.URL.Query().Get("next"))
	if len(next) > longestNext {
		next = c.Root + "/"
	}
	attempt, err := c.SignOn.Begin(r.Context(), next)
	if err != nil {
		c.refuseSignIn(w, r, next, err)
		return
	}
	c.setCookie(w, r, attemptCookie+attempt.State, attempt.Sealed, signon.AttemptLife)
	http.Redirect(w, r, attempt.Address, http.StatusSeeOther)
}

func (c *console) finishSignOn(w http.ResponseWriter, r *http.Request) {
	var sealed string
	if cookie, err := r.Cookie(attemptCookie + r.URL.Query().Get("state")); err == nil {
		sealed = cookie.Value
		c.dropCookies(w, r, cookie.Name)
	}
	session, next, err := c.SignOn.Finish(r.Context(), sealed, r.URL.Query())
	if err != nil {
		c.refuseSignIn(w, r, c.localPath(next), err)
		return
	}
	c.Log.Info("signed on", "person", session.Name, "as", session.String())
	c.startSession(w, r, access.SessionCookie, session.Sealed, session.Until, c.localPath(next))
}
