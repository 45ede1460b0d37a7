package console

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/ground/credentials"
)

// The cookie holds the token itself. So every replica can check it, and revoking the token ends the session.
const (
	tokenCookie = "kubetoll_token"
	themeCookie = "kubetoll_theme"
	sessionLife = 7 * 24 * time.Hour
	themeLife   = 365 * 24 * time.Hour
)

// signedIn checks the token, reads the visit's scope, and sends what show answers.
func (c *console) signedIn(s section, show show) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		frame := c.frame(r)
		viewer, err := access.Identify(tokenOf(r), c.Verify)
		if errors.Is(err, credentials.ErrUnknownToken) {
			c.askForToken(w, r, frame.Address, "")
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

func tokenOf(r *http.Request) string {
	if token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
		return token
	}
	if cookie, err := r.Cookie(tokenCookie); err == nil {
		return cookie.Value
	}
	return ""
}

type loginView struct{ Next, Refusal string }

func (c *console) askForToken(w http.ResponseWriter, r *http.Request, next, refusal string) {
	w.Header().Set("WWW-Authenticate", `Bearer realm="kubetoll"`)
	c.send(w, c.frame(r), page{status: http.StatusUnauthorized, template: "login", title: "Sign in", view: loginView{next, refusal}})
}

func (c *console) showLogin(w http.ResponseWriter, r *http.Request) {
	if token := r.URL.Query().Get("token"); token != "" && c.TokenInLink {
		c.startSession(w, r, token, c.Root+"/")
		return
	}
	c.send(w, c.frame(r), page{template: "login", title: "Sign in", view: loginView{Next: c.Root + "/"}})
}

func (c *console) login(w http.ResponseWriter, r *http.Request) {
	c.startSession(w, r, strings.TrimSpace(r.PostFormValue("token")), c.localPath(r.PostFormValue("next")))
}

func (c *console) startSession(w http.ResponseWriter, r *http.Request, token, next string) {
	switch _, err := access.Identify(token, c.Verify); {
	case errors.Is(err, credentials.ErrUnknownToken):
		c.Log.Warn("the console refused a sign-in", "from", r.RemoteAddr)
		c.askForToken(w, r, next, "That is no admin or team token, or it has expired or been revoked.")
	case err != nil:
		c.send(w, c.frame(r), c.failure(r, err))
	default:
		c.setCookie(w, r, tokenCookie, token, sessionLife)
		http.Redirect(w, r, next, http.StatusSeeOther)
	}
}

func (c *console) logout(w http.ResponseWriter, r *http.Request) {
	c.setCookie(w, r, tokenCookie, "", -time.Second)
	http.Redirect(w, r, c.Root+"/login", http.StatusSeeOther)
}

func (c *console) switchTheme(w http.ResponseWriter, r *http.Request) {
	c.setCookie(w, r, themeCookie, knownTheme(r.PostFormValue("theme")), themeLife)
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
		Secure:   r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	})
}

// localPath keeps a redirect on this host.
func (c *console) localPath(target string) string {
	parsed, err := url.Parse(target)
	if err != nil || parsed.Host != "" || !strings.HasPrefix(target, c.Root+"/") || strings.HasPrefix(target, "//") || strings.Contains(target, `\`) {
		return c.Root + "/"
	}
	return target
}
