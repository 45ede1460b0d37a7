package daemon

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"slices"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/faces/console"
	"github.com/kubetoll/kubetoll/internal/ground/credentials"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
)

// ConsoleOptions say where the console listens.
type ConsoleOptions struct {
	Address string
	// URL is where browsers reach it through a proxy, or only the path of that. It may be empty.
	URL string
	// Certificate, if given, makes it speak HTTPS.
	Certificate credentials.KeyPair
}

// Console is an address that has been taken for the console.
type Console struct {
	listener net.Listener
	// public has the scheme and host of the listener, unless others were given.
	public *url.URL
	log    *slog.Logger
}

// OpenConsole takes the address. Browsers get no answer until it is served.
func OpenConsole(options ConsoleOptions, log *slog.Logger) (_ *Console, err error) {
	public, err := options.PublicURL()
	if err != nil {
		return nil, err
	}
	var secure *credentials.ServerTLS
	if options.Certificate.Cert != "" {
		if secure, err = credentials.NewServerTLS(options.Certificate, "", log); err != nil {
			return nil, fmt.Errorf("--console-tls-cert: %w", err)
		}
	}
	listener, err := listen("--console", options.Address)
	if err != nil {
		return nil, err
	}
	bound := listener.Addr().(*net.TCPAddr)
	host := bound.String()
	if bound.IP.IsUnspecified() {
		host = fmt.Sprintf("localhost:%d", bound.Port)
	}
	scheme := "http"
	if secure != nil {
		scheme, listener = "https", tls.NewListener(listener, secure.Config())
	} else if !bound.IP.IsLoopback() && public.Scheme != "https" {
		log.Warn("the console speaks plain HTTP beyond this machine: put a TLS proxy before it, or give --console-tls-cert")
	}
	public.Scheme, public.Host = cmp.Or(public.Scheme, scheme), cmp.Or(public.Host, host)
	return &Console{listener, public, log}, nil
}

// Serve answers those who hold one of the tokens, until ctx ends.
func (c *Console) Serve(ctx context.Context, s *services.Set, tokens *credentials.Tokens) error {
	issued, err := tokens.List()
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(issued, func(t credentials.Token) bool { return t.Role != credentials.Cluster }) {
		c.log.Warn("nobody can sign in to the console yet: run kubetoll token create --admin")
	}
	c.log.Info("serving the console", "url", c.public.String())
	return c.serve(ctx, s, console.Options{Verify: tokens.Verify})
}

// ServeDemo announces a link that signs in with a throwaway token, and serves until ctx ends. bill may be nil.
func (c *Console) ServeDemo(ctx context.Context, s *services.Set, bill *model.Money, announce func(link string)) error {
	secret := rand.Text()
	verify := func(token string) (credentials.Grant, error) {
		if subtle.ConstantTimeCompare([]byte(token), []byte(secret)) != 1 {
			return credentials.Grant{}, credentials.ErrUnknownToken
		}
		return credentials.Grant{Role: credentials.Admin}, nil
	}
	announce(c.public.String() + "/login?token=" + secret)
	return c.serve(ctx, s, console.Options{Verify: verify, TokenInLink: true, Bill: bill})
}

func (c *Console) serve(ctx context.Context, s *services.Set, options console.Options) error {
	options.Config, options.Root, options.Log = s.Config.Get, c.public.Path, c.log
	return console.Serve(ctx, c.listener, under(c.public.Path, console.New(access.Shared(access.Everything(s)), options)), c.log)
}
