// Package api answers the command line's questions over HTTP, each narrowed to whoever asks. No route takes SQL or changes anything.
package api

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"sync"

	"github.com/klauspost/compress/gzhttp"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/faces/ask"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Base begins the path of every route.
const Base = "/api/v1"

const maxURLBytes = 8 << 10

// Options are the API's settings.
type Options struct {
	Config func() *model.Config
	Door   access.Door
	// Root is the path that links begin with, such as "/kubetoll". Requests come without it.
	Root string
	// Rate is how many requests a second each token or person may make. Zero is no limit.
	Rate float64
	Log  *slog.Logger
}

type api struct {
	Options
	// whole is read only through a viewer.
	whole    access.Source
	routes   map[string]route
	document func() ([]byte, error)
	limits   *limits
	pages    *pinned
	keep     func(ctx context.Context, key string, fetch func(context.Context) (reply, error)) (reply, error)
}

// reply is an answer in one of its formats.
type reply struct {
	contentType string
	body        []byte
	// page is nil unless the answer is a list.
	page *page
}

// New returns the API's handler. The source should be access.Shared.
func New(source access.Source, options Options) http.Handler {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	a := &api{
		Options: options, whole: withinBounds(source), routes: map[string]route{},
		limits: newLimits(options.Rate), pages: &pinned{}, keep: access.Keeper[reply](),
		document: sync.OnceValues(func() ([]byte, error) { return Document(options.Root) }),
	}
	for _, route := range routes() {
		a.routes[Base+"/"+route.name] = route
	}
	return gzhttp.GzipHandler(a)
}

func (a *api) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	answer, err := a.answer(r)
	if err != nil {
		a.fail(w, r, err)
		return
	}
	if answer.page != nil {
		answer.body = answer.page.announce(header, answer, a.Root, r.URL)
	}
	header.Set("Content-Type", answer.contentType)
	// One who has left needs no answer.
	_, _ = w.Write(answer.body)
}

func (a *api) answer(r *http.Request) (reply, error) {
	route, known := a.routes[r.URL.Path]
	isDocument := r.URL.Path == Base+"/"+documentName
	switch {
	case len(r.RequestURI) > maxURLBytes:
		return reply{}, problemf(http.StatusRequestURITooLong, "An address may have %d bytes.", maxURLBytes)
	case !known && !isDocument:
		return reply{}, problemf(http.StatusNotFound, "There is no such route. %s%s/%s lists them.", a.Root, Base, documentName)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		return reply{}, problemf(http.StatusMethodNotAllowed, "Every route only reads: use GET.")
	case isDocument:
		document, err := a.document()
		return reply{contentType: ask.JSONType, body: document}, err
	}
	viewer, err := a.Door.Identify(r)
	if err != nil {
		return reply{}, err
	}
	caller, err := a.limits.admit(viewer.ID())
	if err != nil {
		return reply{}, err
	}
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return reply{}, model.Mistakef("the parameters cannot be read: %w", err)
	}
	// Some questions would only find nothing of another team, which reads as if it cost nothing.
	if _, err := viewer.As(values["team"]...); err != nil {
		return reply{}, err
	}
	c := &call{api: a, route: route, viewer: viewer, caller: caller, values: values}
	if route.kept {
		return a.keep(r.Context(), c.key(), func(ctx context.Context) (reply, error) { return route.answer(ctx, c) })
	}
	return route.answer(r.Context(), c)
}
