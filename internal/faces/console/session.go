package console

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/faces/access/signon"
)

const (
	// untilCookie outlives a session's own, which the browser drops, so that the page can say why it ended.
	untilCookie = "kubetoll_until"
	themeCookie = "kubetoll_theme"
	tokenLife   = 7 * 24 * time.Hour
	noteLife    = 365 * 24 * time.Hour
)

func (c *console) door() access.Door { return access.Door{Verify: c.Verify, SignOn: c.SignOn} }

// signedIn finds the viewer, reads the visit's scope, and sends what show answers.
func (c *console) signedIn(s section, show show) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		frame := c.frame(r)
		viewer, err := c.door().Identify(r)
		if refusal, refused := errors.AsType[access.Refused](err); refused {
			c.askToSignIn(w, r, http.StatusUnauthorized, frame.Address, whyEnded(r, refusal))
			return
		}
		var reply answer
		if err == nil {
			v := &visit{
				ctx: r.Context(), query: r.URL.Query(), root: c.Root, Path: c.Root + r.URL.Path,
				Viewer: viewer, Admin: viewer.SeesAll(), OwnTeam: viewer.OwnTeam(),
			}
			if err = c.readScope(v, viewer); err == nil {
				reply, err = show(v)
			}
			frame.enter(v, s, c.sections())
		}
		if err != nil {
			reply = c.failure(r, err)
		}
		c.send(w, frame, reply)
	}
}

// whyEnded is empty for someone who had no session.
func whyEnded(r *http.Request, refusal access.Refused) string {
	if refusal != access.ErrNobody {
		return refusal.Reason
	}
	if cookie, err := r.Cookie(untilCookie); err == nil {
		if until, err := time.Parse(time.RFC3339, cookie.Value); err == nil && until.Before(time.Now().Add(time.Minute)) {
			return signon.Expired(until).Error()
		}
	}
	return ""
}

// loginView's SignOn is a link, or empty.
type loginView struct{ Next, Refusal, SignOn string }

func (c *console) askToSignIn(w http.ResponseWriter, r *http.Request, status int, next, refusal string) {
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="kubetoll"`)
	}
	frame, view := c.frame(r), loginView{Next: next, Refusal: refusal}
	if c.SignOn != nil {
		view.SignOn = c.Root + "/login/start?next=" + url.QueryEscape(next)
	}
	// Switching the theme must come back to the link, and not to a form's or the provider's answer.
	frame.Address = next
	c.send(w, frame, page{status: status, template: "login", title: "Sign in", view: view})
}

func (c *console) refuseSignIn(w http.ResponseWriter, r *http.Request, next string, err error) {
	c.Log.Warn("the console refused a sign-in", "from", r.RemoteAddr, "reason", err)
	switch refusal, refused := errors.AsType[access.Refused](err); {
	case !refused:
		c.askToSignIn(w, r, http.StatusServiceUnavailable, next, "That could not be checked. Try again in a moment; kubetoll's log has the cause.")
	case refusal.Known:
		c.askToSignIn(w, r, http.StatusForbidden, next, refusal.Reason)
	default:
		c.askToSignIn(w, r, http.StatusUnauthorized, next, refusal.Reason)
	}
}

func (c *console) showLogin(w http.ResponseWriter, r *http.Request) {
	if token := r.URL.Query().Get("token"); token != "" && c.TokenInLink {
		c.signInWith(w, r, token, c.Root+"/")
		return
	}
	c.askToSignIn(w, r, http.StatusOK, c.Root+"/", "")
}

func (c *console) login(w http.ResponseWriter, r *http.Request) {
	c.signInWith(w, r, strings.TrimSpace(r.PostFormValue("token")), c.localPath(r.PostFormValue("next")))
}

func (c *console) signInWith(w http.ResponseWriter, r *http.Request, token, next string) {
	if _, err := c.door().Token(token); err != nil {
		c.refuseSignIn(w, r, next, err)
		return
	}
	c.startSession(w, r, access.TokenCookie, token, time.Now().Add(tokenLife), next)
}

// startSession replaces a session of either kind.
func (c *console) startSession(w http.ResponseWriter, r *http.Request, cookie, value string, until time.Time, next string) {
	c.dropCookies(w, r, access.TokenCookie, access.SessionCookie)
	c.setCookie(w, r, cookie, value, time.Until(until))
	c.setCookie(w, r, untilCookie, until.UTC().Format(time.RFC3339), noteLife)
	http.Redirect(w, r, next, http.StatusSeeOther)
}

func (c *console) logout(w http.ResponseWriter, r *http.Request) {
	c.dropCookies(w, r, access.TokenCookie, access.SessionCookie, untilCookie)
	http.Redirect(w, r, c.Root+"/login", http.StatusSeeOther)
}

func (c *console) dropCookies(w http.ResponseWriter, r *http.Request, names ...string) {
	for _, name := range names {
		if _, err := r.Cookie(name); err == nil {
			c.setCookie(w, r, name, "", -time.Second)
		}
	}
}

func (c *console) switchTheme(w http.ResponseWriter, r *http.Request) {
	c.setCookie(w, r, themeCookie, knownTheme(r.PostFormValue("theme")), noteLife)
	http.Redirect(w, r, c.localPath(r.PostFormValue("next")), http.StatusSeeOther)
}

// knownTheme is empty to follow the system.
func knownTheme(theme string) string {
	if theme == "light" || theme == "dark" {
		return theme
	}
	return ""
}

func (c *console) setCookie(w http.ResponseWriter, r *http.Request, name, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: name, Value: value, Path: cmp.Or(c.Root, "/"), MaxAge: int(life.Seconds()), HttpOnly: true,
		// Lax lets a shared link open signed in. Every GET only reads.
		SameSite: http.SameSiteLaxMode,
		Secure:   c.HTTPS || r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	})
}

// localPath keeps a redirect on this host.
func (c *console) localPath(target string) string {
	parsed, err := url.Parse(target)
	if err != nil || parsed.Host != "" || !strings.HasPrefix(target, c.Root+"/") || strings.HasPrefix(target, "//") || strings.Contains(target, `\`) ||
		strings.Contains(parsed.Path, "/..") {
		return c.Root + "/"
	}
	return target
}
