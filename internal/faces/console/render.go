package console

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/model"
)

//go:embed templates assets
var files embed.FS

// answer is a page or a file.
type answer interface{ isAnswer() }

type page struct {
	// status is zero for 200.
	status          int
	template, title string
	view            any
}

type file struct {
	name, contentType string
	content           []byte
}

func (page) isAnswer() {}
func (file) isAnswer() {}

// problem is an error whose text is meant for the viewer.
type problem struct {
	status int
	text   string
}

func (p problem) Error() string { return p.text }

// failure hides the cause of an unforeseen error, which could name another team's callers.
func (c *console) failure(r *http.Request, err error) answer {
	var known problem
	switch {
	case errors.As(err, &known):
	case errors.As(err, new(access.Forbidden)):
		known = problem{http.StatusForbidden, err.Error()}
	case errors.As(err, new(model.Mistake)):
		known = problem{http.StatusBadRequest, sentence(err.Error())}
	case errors.As(err, new(model.Absent)):
		known = problem{http.StatusNotFound, sentence(err.Error())}
	case errors.As(err, new(model.Unanswerable)):
		known = problem{http.StatusUnprocessableEntity, sentence(err.Error())}
	default:
		known = problem{http.StatusServiceUnavailable, "The data could not be read. Try again in a moment; kubetoll's log has the cause."}
		if !errors.Is(err, context.Canceled) {
			c.Log.Error("a console page failed", "path", r.URL.Path, "error", err)
		}
	}
	title := cmp.Or(map[int]string{
		http.StatusBadRequest: "That cannot be shown", http.StatusUnprocessableEntity: "Choose less to show", http.StatusNotFound: "Nothing is here",
	}[known.status], http.StatusText(known.status))
	return page{status: known.status, template: "problem", title: title, view: known.text}
}

// frame is what a template sees: the page's own View, and what surrounds it.
type frame struct {
	// Visit is nil before signing in.
	Visit        *visit
	Sections     []section
	Section      string
	Title, Theme string
	Label        string
	// Address is the page's own, to come back to.
	Address      string
	AssetVersion string
	View         any
}

func (c *console) frame(r *http.Request) frame {
	f := frame{Label: c.Label, Address: c.Root + r.URL.RequestURI(), AssetVersion: c.templates.assetVersion}
	if cookie, err := r.Cookie(themeCookie); err == nil {
		f.Theme = knownTheme(cookie.Value)
	}
	return f
}

func (f *frame) enter(v *visit, current section, all []section) {
	f.Visit, f.Section = v, current.Name
	f.Sections = slices.DeleteFunc(all, func(s section) bool { return s.adminOnly && !v.Admin })
}

func (c *console) send(w http.ResponseWriter, f frame, reply answer) {
	switch reply := reply.(type) {
	case file:
		w.Header().Set("Content-Type", reply.contentType)
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": reply.name}))
		// A viewer who has left needs no answer.
		_, _ = w.Write(reply.content)
	case page:
		var html bytes.Buffer
		f.Title, f.View = reply.title, reply.view
		if err := c.templates.pages[reply.template].Execute(&html, f); err != nil {
			c.Log.Error("a console page could not be drawn", "page", reply.template, "error", err)
			http.Error(w, "The page could not be drawn.", http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(cmp.Or(reply.status, http.StatusOK))
		_, _ = html.WriteTo(w)
	}
}

type templates struct {
	pages map[string]*template.Template
	// assetVersion changes with the assets, so that browsers may keep them for good.
	assetVersion string
}

// parseTemplates reads only embedded files, so it cannot fail in a binary that passed its tests.
func parseTemplates(root string) templates {
	rooted := template.FuncMap{"root": func() string { return root }}
	shared := template.Must(template.New("layout.html").Funcs(templateFuncs()).Funcs(rooted).ParseFS(files, "templates/layout.html", "templates/parts.html"))
	t := templates{pages: map[string]*template.Template{}}
	names, _ := fs.Glob(files, "templates/pages/*.html")
	for _, name := range names {
		t.pages[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	digest := sha256.New()
	assets, _ := fs.Glob(files, "assets/*")
	for _, name := range assets {
		content, _ := files.ReadFile(name)
		digest.Write(content)
	}
	t.assetVersion = fmt.Sprintf("%x", digest.Sum(nil)[:6])
	return t
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	http.ServeFileFS(w, r, files, "assets/"+path.Base(r.PathValue("name")))
}
