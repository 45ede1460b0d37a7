package signon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/time/rate"

	"github.com/kubetoll/kubetoll/internal/ground/config"
	"github.com/kubetoll/kubetoll/internal/ground/credentials"
	"github.com/kubetoll/kubetoll/internal/ground/plaintext"
)

const (
	// A key that the provider withdraws is trusted until the provider is looked up again.
	rediscoverAfter = 5 * time.Minute
	providerTimeout = 10 * time.Second
)

// Refused says, in words for the one who asked, why they are not let in. Any other error is kubetoll's or the provider's.
type Refused struct {
	Reason string
	// Known is set if the person is who they say, and merely may see nothing.
	Known bool
}

func (r Refused) Error() string { return r.Reason }

func refusef(format string, args ...any) error { return Refused{Reason: fmt.Sprintf(format, args...)} }

// Person is someone whom the provider vouched for.
type Person struct {
	Subject, Name string
	credentials.Grant
}

// Provider follows a settings file. It is safe for concurrent use.
type Provider struct {
	redirect   string
	setup      func() (*setup, error)
	log        *slog.Logger
	complaints rate.Sometimes
}

// setup is what follows from one reading of the settings.
type setup struct {
	Settings
	client *http.Client
	key    func() (sealer, error)

	mu         sync.Mutex
	discovered *oidc.Provider
	lookedUp   time.Time
	failure    error
}

// Open reads the settings, and does not wait for the provider. People come back from it to redirect.
// Unless the settings name a session key, one is kept in the credentials folder.
func Open(file, credentialsDir, redirect string, log *slog.Logger) (*Provider, error) {
	p := &Provider{redirect: redirect, log: log, complaints: rate.Sometimes{Interval: time.Minute}}
	p.setup = credentials.Watch(file, func() (*setup, error) { return readSetup(file, credentialsDir) })
	_, err := p.setup()
	return p, err
}

func readSetup(file, credentialsDir string) (_ *setup, err error) {
	s := &setup{}
	if err := config.LoadInto(file, &s.Settings); err != nil {
		return nil, err
	}
	if len(s.Claims) == 0 {
		s.Claims = []string{"groups"}
	}
	if len(s.APIAudiences) == 0 {
		s.APIAudiences = []string{s.ClientID}
	}
	if s.SessionKeyFile == "" {
		if s.SessionKeyFile, err = credentials.SessionKey(credentialsDir); err != nil {
			return nil, fmt.Errorf("%s: no session key can be made, so give session_key_file: %w", file, err)
		}
	}
	s.key = credentials.Watch(s.SessionKeyFile, func() (sealer, error) { return readSealer(s.SessionKeyFile) })
	if _, err := s.key(); err != nil {
		return nil, fmt.Errorf("%s: session_key_file: %w", file, err)
	}
	if _, err := s.clientSecret(); err != nil {
		return nil, fmt.Errorf("%s: client_secret_file: %w", file, err)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if transport.TLSClientConfig, err = credentials.ClientTLS(s.CAFile, credentials.KeyPair{}); err != nil {
		return nil, fmt.Errorf("%s: ca_file: %w", file, err)
	}
	s.client = &http.Client{Timeout: providerTimeout, Transport: paced{transport, rate.NewLimiter(2, 20)}}
	return s, nil
}

// paced spaces out fetches of the provider's keys, since any stranger's JWT with a wrong signature causes one.
type paced struct {
	next    http.RoundTripper
	limiter *rate.Limiter
}

func (p paced) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Header.Get("Authorization") == "" && r.Method == http.MethodGet {
		if err := p.limiter.Wait(r.Context()); err != nil {
			return nil, err
		}
	}
	return p.next.RoundTrip(r)
}

func (s *setup) clientSecret() (string, error) {
	if s.ClientSecretFile == "" {
		return "", nil
	}
	return plaintext.ReadSecret(s.ClientSecretFile)
}

// current keeps to the last good settings while the file is wrong.
func (p *Provider) current() *setup {
	s, err := p.setup()
	if err != nil {
		p.complaints.Do(func() { p.log.Error("the earlier sign-on settings stay in force", "error", err) })
	}
	return s
}

// provider keeps to what it knows while the provider is down, and then tries again every few seconds.
func (s *setup) provider(ctx context.Context) (*oidc.Provider, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	wait := rediscoverAfter
	if s.discovered == nil {
		wait = 2 * time.Second
	}
	if time.Since(s.lookedUp) > wait {
		var found *oidc.Provider
		if found, s.failure = oidc.NewProvider(oidc.ClientContext(context.WithoutCancel(ctx), s.client), s.Issuer); s.failure == nil {
			s.discovered = found
		}
		s.lookedUp = time.Now()
	}
	if s.discovered == nil {
		return nil, fmt.Errorf("look up the sign-on provider %s: %w", s.Issuer, s.failure)
	}
	return s.discovered, nil
}

// Reach looks the provider up, so that a wrong issuer shows before anyone tries to sign on.
func (p *Provider) Reach(ctx context.Context) error {
	_, err := p.current().provider(ctx)
	return err
}

// verify checks a JWT's signature, issuer, time and audience.
func (s *setup) verify(ctx context.Context, jwt string, audiences ...string) (token *oidc.IDToken, said claims, err error) {
	provider, err := s.provider(ctx)
	if err != nil {
		return nil, nil, err
	}
	token, err = provider.Verifier(&oidc.Config{SkipClientIDCheck: true}).Verify(ctx, jwt)
	expired, hasExpired := errors.AsType[*oidc.TokenExpiredError](err)
	switch {
	case hasExpired:
		return nil, nil, refusef("The provider's token expired at %s.", Clock(expired.Expiry))
	// The library keeps only the text of this failure, which is no fault of the token's.
	case err != nil && strings.HasPrefix(err.Error(), "failed to verify signature: fetching keys"):
		return nil, nil, err
	case err != nil:
		return nil, nil, refusef("The provider's token was refused: %.300s.", strings.TrimPrefix(err.Error(), "oidc: "))
	case !shareAny(token.Audience, audiences):
		return nil, nil, refusef("The provider's token is meant for the audience %.100q, and not for kubetoll.", strings.Join(token.Audience, " "))
	case token.Subject == "":
		return nil, nil, refusef("The provider's token names no subject.")
	}
	return token, said, token.Claims(&said)
}

// Bearer accepts a JWT that the provider made for the API.
func (p *Provider) Bearer(ctx context.Context, jwt string) (Person, error) {
	s := p.current()
	token, said, err := s.verify(ctx, jwt, s.APIAudiences...)
	if err != nil {
		return Person{}, err
	}
	return s.admit(token.Subject, said, said.groups(&s.Settings))
}

func (s *setup) admit(subject string, said claims, groups []string) (Person, error) {
	person := Person{Subject: subject, Name: fmt.Sprintf("%.100s", said.name()), Grant: s.grant(groups...)}
	var reason string
	switch {
	case person.Role != "":
		return person, nil
	case len(groups) > 0:
		reason = fmt.Sprintf("none of your groups (%.300s) gives access", strings.Join(groups, ", "))
	case said.withheld():
		reason = "the provider left out your groups, since they are too many. It must be set to send only those assigned to kubetoll"
	default:
		reason = fmt.Sprintf("the provider named no groups in the claim %s", strings.Join(s.Claims, " or "))
	}
	return Person{}, Refused{fmt.Sprintf("You are %s, but %s. Ask whoever runs kubetoll.", person.Name, reason), true}
}

// Clock writes a time for someone whose zone is unknown.
func Clock(at time.Time) string { return at.UTC().Format("2006-01-02 15:04 UTC") }
