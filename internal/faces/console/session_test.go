package console

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/ground/credentials"
)

func TestAnEndedSessionSaysWhy(t *testing.T) {
	handler := New(access.Source{}, Options{Root: "/costs", Verify: func(token string) (credentials.Grant, error) {
		if token == "old" {
			return credentials.Grant{}, credentials.ExpiredError{At: time.Unix(1e9, 0)}
		}
		return credentials.Grant{}, credentials.ErrUnknownToken
	}})
	for cookie, want := range map[string]string{
		access.TokenCookie + "=old":           "its token expired at 2001-09-09 01:46 UTC",
		access.TokenCookie + "=gone":          "its token was revoked",
		untilCookie + "=2025-03-04T05:06:07Z": "session expired at 2025-03-04 05:06 UTC",
		themeCookie + "=dark":                 "",
	} {
		page := call(handler, http.MethodGet, "/findings?kind=hot-get", "", "Cookie: "+cookie).Body.String()
		if !strings.Contains(page, want) || strings.Contains(page, `class="refusal"`) != (want != "") {
			t.Errorf("with %s, the page lacks %q:\n%s", cookie, want, page)
		}
	}
	// Both the form and the theme's switch lead on to the link, after a wrong token too.
	page := call(handler, http.MethodPost, "/login", "token=gone&next=/costs/size").Body.String()
	if strings.Count(page, `name="next" value="/costs/size"`) != 2 {
		t.Errorf("the link is lost:\n%s", page)
	}
}
