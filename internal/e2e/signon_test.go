package e2e

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

// signOnSite is two consoles behind a proxy that serves them under a path, and takes turns between them.
type signOnSite struct {
	cli      *testbed.CLI
	provider *mockoidc.MockOIDC
	url      string
	// tamper, if set, changes the parameters of the next visit to the provider.
	tamper atomic.Pointer[func(url.Values)]
}

const signOnAccess = "admins: [sre]\nviewers: [finops]\nteams: {checkout: [eng-shop]}\nteam_prefix: team-\n"

func (s *signOnSite) configure(access string) string {
	s.cli.File("secret", s.provider.ClientSecret+"\n")
	return s.cli.File("sign-on.yaml", fmt.Sprintf("issuer: %s\nclient_id: %q\nclient_secret_file: secret\n%s", s.provider.Issuer(), s.provider.ClientID, access))
}

func startSignOnSite(t *testing.T) *signOnSite {
	t.Helper()
	s, replicas := &signOnSite{cli: testbed.Kubetoll(t)}, []string{testbed.FreeAddr(t), testbed.FreeAddr(t)}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		s.provider, err = mockoidc.NewServer(nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	err = s.provider.AddMiddleware(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if values := r.URL.Query(); r.URL.Path == mockoidc.AuthorizationEndpoint {
				if values.Get("code_challenge_method") != "S256" {
					t.Errorf("a sign-on begins without PKCE: %s", r.URL)
				}
				if tamper := s.tamper.Swap(nil); tamper != nil {
					(*tamper)(values)
					r.URL.RawQuery = values.Encode()
				}
			}
			next.ServeHTTP(w, r)
		})
	})
	if err := cmp.Or(err, s.provider.Start(listener, nil)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.provider.Server.Close() })

	var turn atomic.Int64
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		if !strings.HasPrefix(r.In.URL.Path+"/", "/costs/") && r.In.URL.Path != "/favicon.ico" {
			t.Errorf("a link leaves the prefix: %s", r.In.URL)
		}
		r.SetURL(&url.URL{Scheme: "http", Host: replicas[turn.Add(1)%2]})
		r.Out.Host = r.In.Host
	}})
	t.Cleanup(proxy.Close)
	s.url = proxy.URL + "/costs"

	config, settings := s.cli.File("config.yaml", threeTeams), s.configure(signOnAccess)
	for _, address := range replicas {
		s.cli.Start("console", "--config", config, "--console", address, "--console-url", s.url, "--sign-on", settings).WaitForOutput(t, "serving the console")
	}
	s.cli.Run("import", "--config", config, s.cli.File("audit.log", threeTeamsLog(time.Date(2025, 3, 4, 5, 0, 0, 0, time.UTC), 0)))
	return s
}

// person is one whose token a test may spoil.
type person struct {
	*mockoidc.MockUser
	spoil func(*jwt.RegisteredClaims)
}

func member(groups ...string) person {
	return person{&mockoidc.MockUser{Subject: "7", Email: "<b>kim</b>@example.com", Groups: groups}, func(*jwt.RegisteredClaims) {}}
}

func spoiled(spoil func(*jwt.RegisteredClaims)) person { return person{member("sre").MockUser, spoil} }

func (p person) Claims(scopes []string, claims *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	p.spoil(claims.RegisteredClaims)
	return p.MockUser.Claims(scopes, claims)
}

// signOn opens a link with no session, takes the way through the provider, and returns the status that it ends with.
func (s *signOnSite) signOn(t *testing.T, b *chromium, link string, who person) int {
	t.Helper()
	if b.load(t, chromedp.Navigate(s.url+link)) != http.StatusUnauthorized {
		b.load(t, chromedp.Click(chromedp.CSS(`[action$="/logout"] button`)))
		b.load(t, chromedp.Navigate(s.url+link))
	}
	s.provider.QueueUser(who)
	return b.load(t, chromedp.Click(chromedp.CSS("#sign-on")))
}

func TestSigningOnInABrowser(t *testing.T) {
	t.Parallel()
	s, b := startSignOnSite(t), startChromium(t)
	expect := func(what string, status, wantStatus int, selector, want string) {
		t.Helper()
		if got := b.eval(t, "document.querySelector('"+selector+"')?.textContent"); status != wantStatus || !strings.Contains(got, want) {
			t.Errorf("%s gives %d %q, want %d %q:\n%s", what, status, got, wantStatus, want, b.text(t, "main"))
		}
	}
	const link = "/statements?month=2025-03"

	expect("a member of two teams", s.signOn(t, b, link, member("eng-shop", "team-search", "choir")), 200, ".account", "<b>kim</b>@example.com · teams checkout, search")
	if at, page := b.eval(t, "location.href"), b.text(t, "main"); at != s.url+link || !strings.Contains(page, "search") || strings.Contains(page, "research") {
		t.Errorf("signing on ends at %s, with:\n%s", at, page)
	}
	b.follow(t, "Costs")
	b.follow(t, "checkout")
	if b.eval(t, "document.cookie") != "" {
		t.Error("scripts can read the session")
	}
	s.configure("admins: [sre]\n")
	expect("a group's loss of access", b.load(t, chromedp.Navigate(s.url)), 401, ".refusal", "no longer give access")
	s.configure(signOnAccess)

	expect("a stranger", s.signOn(t, b, link, member("choir")), 403, ".refusal", "none of your groups (choir)")
	for what, c := range map[string]struct {
		who    person
		tamper func(url.Values)
		want   string
	}{
		"a wrong issuer":   {who: spoiled(func(c *jwt.RegisteredClaims) { c.Issuer += "/other" }), want: "different provider"},
		"a wrong audience": {who: spoiled(func(c *jwt.RegisteredClaims) { c.Audience = []string{"wiki"} }), want: `audience "wiki"`},
		"an expired token": {who: spoiled(func(c *jwt.RegisteredClaims) { c.ExpiresAt = jwt.NewNumericDate(time.Unix(1e9, 0)) }), want: "expired at 2001-09-09"},
		"a wrong state":    {member("sre"), func(v url.Values) { v.Set("state", "other") }, "not begun in this browser"},
		"a wrong nonce":    {member("sre"), func(v url.Values) { v.Set("nonce", "other") }, "nonce differs"},
		"another's code":   {member("sre"), func(v url.Values) { v.Set("code_challenge", "other") }, "invalid_grant"},
	} {
		if c.tamper != nil {
			s.tamper.Store(&c.tamper)
		}
		expect(what, s.signOn(t, b, link, c.who), 401, ".refusal", c.want)
	}

	rotated, err := mockoidc.RandomKeypair(2048)
	if err != nil {
		t.Fatal(err)
	}
	s.provider.Keypair = rotated
	expect("a rotated key", s.signOn(t, b, "/health", member("finops", "eng-shop")), 200, ".account", "viewer")

	for _, foreign := range []string{s.provider.Addr() + "/costs/", strings.TrimPrefix(s.provider.Addr(), "http:"), "/costs/../other"} {
		s.provider.QueueUser(member("sre"))
		expect("the redirect to "+foreign, b.load(t, chromedp.Navigate(s.url+"/login/start?next="+url.QueryEscape(foreign))), 200, ".account", "admin")
		if at := b.eval(t, "location.href"); at != s.url+"/" {
			t.Errorf("the redirect to %s ends at %s", foreign, at)
		}
	}
	s.cli.File("data/credentials/session.key", strings.Repeat("k", 40))
	expect("a new session key", b.load(t, chromedp.Navigate(s.url)), 401, ".refusal", "session key")

	token := strings.TrimSpace(s.cli.Run("token", "create", "--team", "search", "--team", "research", "--expires", "1d"))
	expect("a token of two teams", b.load(t, chromedp.SendKeys(chromedp.CSS("[name=token]"), token+"\r")), 200, ".account", "teams research, search")
	s.cli.Run("token", "revoke", "--team", "search")
	expect("a revoked token", b.load(t, chromedp.Navigate(s.url)), 401, ".refusal", "its token was revoked")
	if len(b.complaints) > 0 {
		t.Errorf("the browser complains: %q", b.complaints)
	}
}
