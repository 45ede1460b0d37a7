package daemon

import (
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

var plainPath = regexp.MustCompile(`^(/[\w.~-]+)*$`)

// PublicURL reads URL. Its path is empty or such as "/kubetoll", and it has no host if only a path was given.
func (o ConsoleOptions) PublicURL() (*url.URL, error) {
	public, err := url.Parse(strings.TrimRight(o.URL, "/"))
	if err == nil && public.User == nil && public.RawQuery+public.Fragment == "" &&
		plainPath.MatchString(public.EscapedPath()) && (public.Path == "" || path.Clean(public.Path) == public.Path) {
		web := (public.Scheme == "https" || public.Scheme == "http") && public.Host != ""
		if web || public.Scheme+public.Host == "" {
			return public, nil
		}
	}
	return nil, model.Mistakef("--console-url %.200q: give an address such as https://portal.example.com/kubetoll, or a path such as /kubetoll", o.URL)
}

// under serves next with and without a prefix, since some proxies strip it and others pass it on.
func under(prefix string, next http.Handler) http.Handler {
	stripped := http.StripPrefix(prefix, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == prefix:
			http.Redirect(w, r, (&url.URL{Path: prefix + "/", RawQuery: r.URL.RawQuery}).String(), http.StatusFound)
		case strings.HasPrefix(r.URL.Path, prefix+"/"):
			stripped.ServeHTTP(w, r)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
