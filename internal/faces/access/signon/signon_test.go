package signon

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, settings string) (*Provider, error) {
	dir := t.TempDir()
	return Open(testbed.WriteFile(t, filepath.Join(dir, "sign-on.yaml"), settings), dir, "https://kubetoll.example.com/login/callback", slog.New(slog.DiscardHandler))
}

func TestWrongSettingsNameTheirLine(t *testing.T) {
	const sound = "issuer: https://login.example.com\nclient_id: kubetoll\n"
	for settings, want := range map[string]string{
		"": "is empty",
		"client_id: a\nissuer: http://login.example.com":                     "sign-on.yaml:2: issuer: give the provider's https://",
		"issuer: https://login.example.com/.well-known/openid-configuration": "leave out /.well-known/",
		"issuer: https://login.example.com":                                  "client_id",
		sound:                                                                "nobody could see anything",
		sound + "admin: [sre]":                                               "sign-on.yaml:3: admin",
		sound + "admins: [sre]\nsession_hours: 9000":                         "sign-on.yaml:4: session_hours",
		sound + "admins: [sre]\nclient_secret_file: missing":                 "client_secret_file",
		sound + "admins: [sre]\nsession_key_file: sign-on.yaml":              "session_key_file",
	} {
		if _, err := open(t, settings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", settings, err, want)
		}
	}
}

func TestABearerJWTGetsWhatItsGroupsAllow(t *testing.T) {
	server, err := mockoidc.Run()
	must(t, err)
	defer server.Server.Close()
	p, err := open(t, "issuer: "+server.Issuer()+`
client_id: kubetoll
api_audiences: ["api://costs"]
claims: [groups, realm_access.roles, "https://example.com/groups", email]
admins: [sre, kim@example.com]
viewers: [finops]
teams: {checkout: [eng-shop, leads], search: [leads]}
team_prefix: team-
`)
	must(t, err)
	token := func(key *mockoidc.Keypair, more string) string {
		said := jwt.MapClaims{"iss": server.Issuer(), "aud": "api://costs", "sub": "7", "exp": time.Now().Add(time.Hour).Unix()}
		must(t, json.Unmarshal([]byte("{"+more+"}"), &said))
		signed, err := key.SignJWT(said)
		must(t, err)
		return signed
	}
	expect := func(token, want string) {
		t.Helper()
		person, err := p.Bearer(t.Context(), token)
		if got := person.String(); err == nil && got != want || err != nil && (!errors.As(err, new(Refused)) || !strings.Contains(err.Error(), want)) {
			t.Errorf("got %q, %v, want %s", got, err, want)
		}
	}
	for more, want := range map[string]string{
		`"groups": ["eng-shop", "finops", "sre"]`:                 "admin",
		`"groups": ["eng-shop", "finops"]`:                        "viewer",
		`"groups": ["leads", "team-ml", "team-", "choir"]`:        "teams checkout, ml, search",
		`"groups": "eng-shop"`:                                    "team checkout",
		`"realm_access": {"roles": ["finops"]}`:                   "viewer",
		`"https://example.com/groups": ["team-ml"]`:               "team ml",
		`"email": "kim@example.com", "email_verified": true`:      "admin",
		`"email": "kim@example.com"`:                              "named no groups",
		`"groups": ["SRE"]`:                                       "none of your groups (SRE)",
		`"hasgroups": true`:                                       "too many",
		`"groups": ["sre"], "aud": "kubetoll"`:                    "audience",
		`"groups": ["sre"], "iss": "https://login.example.com"`:   "different provider",
		`"groups": ["sre"], "exp": 1000000000`:                    "expired at 2001",
		`"groups": ["sre"], "exp": 4200000000, "nbf": 4100000000`: "not before",
	} {
		expect(token(server.Keypair, more), want)
	}

	old := server.Keypair
	rotated, err := mockoidc.RandomKeypair(2048)
	must(t, err)
	expect(token(rotated, `"groups": ["sre"]`), "failed to verify")
	unsigned := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + strings.Split(token(old, `"groups": ["sre"]`), ".")[1] + "."
	expect(unsigned, "malformed")
	server.Keypair = rotated
	// A withdrawn key goes when the provider is looked up again, even if no token has the new one.
	p.current().lookedUp = time.Now().Add(-rediscoverAfter - time.Second)
	expect(token(old, `"groups": ["sre"]`), "failed to verify")
	expect(token(rotated, `"groups": ["sre"]`), "admin")

	must(t, server.Server.Close())
	p.current().lookedUp = time.Time{}
	expect(token(rotated, `"groups": ["sre"]`), "admin")
	if _, err := p.Bearer(t.Context(), token(old, "")); err == nil || errors.As(err, new(Refused)) {
		t.Errorf("a key that cannot be fetched gives %v", err)
	}
}

func TestASessionExpiresAndCannotBeMadeFromAnAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, err := open(t, "issuer: https://login.example.com\nclient_id: kubetoll\nteam_prefix: team-\nsession_hours: 2")
		must(t, err)
		var many []string
		for i := range 500 {
			many = append(many, fmt.Sprint("choir-", i))
		}
		started, err := p.current().startSession(Person{Name: "kim"}, append(many, "team-ml"))
		must(t, err)
		time.Sleep(2*time.Hour - time.Second)
		if person, err := p.Resume(started.Sealed); err != nil || person.String() != "team ml" {
			t.Errorf("the session gives %+v, %v", person, err)
		}
		misused, err := p.current().seal("attempt", session{Groups: []string{"team-ml"}, Began: time.Now()})
		must(t, err)
		time.Sleep(time.Second)
		for sealed, want := range map[string]string{started.Sealed: "expired at 2000-01-01 02:00 UTC", misused: "has changed", "x" + started.Sealed: "has changed"} {
			if _, err := p.Resume(sealed); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	})
}
