// Package console serves the web pages. They are rendered on the server, and load nothing from other hosts.
package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/faces/access/signon"
	"github.com/kubetoll/kubetoll/internal/ground/credentials"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Options are a console's settings.
type Options struct {
	Config func() *model.Config
	// Verify returns what a token allows, or credentials.ErrUnknownToken.
	Verify func(token string) (credentials.Grant, error)
	// SignOn may be nil.
	SignOn *signon.Provider
	// HTTPS says that browsers reach the console over TLS, whatever a proxy tells it.
	HTTPS bool
	// TokenInLink lets /login?token= sign in. Links are logged and passed on, so it suits only a throwaway token.
	TokenInLink bool
	// Senders, if set, names the clusters that hold a token.
	Senders func() ([]string, error)
	// Label, if set, stands above every page.
	Label string
	// Root is the path that links begin with, such as "/kubetoll". Requests come without it.
	Root string
	Log  *slog.Logger
}

type console struct {
	Options
	// whole is read only through a viewer.
	whole     access.Source
	templates templates
}

// New returns the console's handler. The source should be access.Shared.
func New(source access.Source, options Options) http.Handler {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	c := &console{Options: options, whole: source, templates: parseTemplates(options.Root)}
	mux := http.NewServeMux()
	for _, s := range c.sections() {
		for pattern, show := range s.routes {
			mux.Handle("GET "+pattern, c.signedIn(s, s.checked(show)))
		}
	}
	mux.HandleFunc("GET /login", c.showLogin)
	mux.HandleFunc("POST /login", c.login)
	if c.SignOn != nil {
		mux.HandleFunc("GET /login/start", c.beginSignOn)
		mux.HandleFunc("GET "+CallbackPath, c.finishSignOn)
	}
	mux.HandleFunc("POST /logout", c.logout)
	mux.HandleFunc("POST /theme", c.switchTheme)
	mux.HandleFunc("GET /assets/{name}", serveAsset)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusOK) })
	mux.Handle("GET /", c.signedIn(section{}, func(*visit) (answer, error) {
		return nil, problem{http.StatusNotFound, "There is no such page."}
	}))
	return guard(mux)
}

// section is an entry of the navigation bar, with the routes under it.
type section struct {
	Name, Path string
	// Key follows "g" in the keyboard shortcut.
	Key string
	// adminOnly sections are about whole clusters. They are left out of a team's bar, since they would refuse it.
	adminOnly bool
	routes    map[string]show
}

// show answers a signed-in visit.
type show func(*visit) (answer, error)

func (c *console) sections() []section {
	return []section{
		{"Costs", "/", "c", false, map[string]show{"/{$}": costs, "/explain": explain, "/requests": requests, "/request": request}},
		{"Budgets", "/budgets", "b", false, map[string]show{"/budgets": budgets}},
		{"Findings", "/findings", "f", false, map[string]show{
			"/findings": findings, "/findings/history": findingHistory, "/findings/flowcontrol.yaml": flowControl,
		}},
		{"Live", "/live", "l", false, map[string]show{"/live": live, "/live/caller": liveCaller, "/live/flowcontrol.yaml": liveFlowControl}},
		{"Health", "/health", "h", true, map[string]show{"/health": health}},
		{"Size", "/size", "z", false, map[string]show{"/size": size, "/size/values.yaml": helmValues}},
		{"Statements", "/statements", "s", false, map[string]show{"/statements": statements, "/statements/download": download}},
		{"Pipeline", "/pipeline", "p", true, map[string]show{"/pipeline": c.pipeline}},
	}
}

// checked refuses a cluster without data, and sends a page despite a mistaken period, which it then names.
func (s section) checked(next show) show {
	return func(v *visit) (answer, error) {
		// A cluster without requests still has a health and a pipeline.
		if !v.ClusterHeld() && !s.adminOnly {
			return nil, problem{http.StatusNotFound, fmt.Sprintf("No data has arrived from a cluster named %.140q.", v.Cluster)}
		}
		reply, err := next(v)
		if v.Mistake == "" || err != nil {
			return reply, err
		}
		if shown, isPage := reply.(page); isPage {
			shown.status = http.StatusBadRequest
			return shown, nil
		}
		return nil, problem{http.StatusBadRequest, "A file is made only for the period that was asked for."}
	}
}

const (
	maxFormBytes = 4 << 10
	maxURLBytes  = 8 << 10
)

// guard sets the headers that every answer carries, and refuses forms from other sites.
func guard(next http.Handler) http.Handler {
	next = http.MaxBytesHandler(http.NewCrossOriginProtection().Handler(next), maxFormBytes)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy",
			"default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		if len(r.RequestURI) > maxURLBytes {
			http.Error(w, "The address is too long.", http.StatusRequestURITooLong)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// Serve answers on listener until ctx ends.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger) error {
	server := &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		ReadTimeout: 30 * time.Second, WriteTimeout: access.QueryTimeout + time.Minute, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 64 << 10,
	}
	// Nothing here is written, so there is nothing to drain.
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
