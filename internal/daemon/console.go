package daemon

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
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
	// Certificate, if given, makes it speak HTTPS.
	Certificate credentials.KeyPair
}

// Console is an address that has been taken for the console.
type Console struct {
	listener net.Listener
	url      string
	log      *slog.Logger
}

// OpenConsole takes the address. Browsers get no answer until it is served.
func OpenConsole(options ConsoleOptions, log *slog.Logger) (_ *Console, err error) {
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
	if secure != nil {
		return &Console{tls.NewListener(listener, secure.Config()), "https://" + host, log}, nil
	}
	if !bound.IP.IsLoopback() {
		log.Warn("the console speaks plain HTTP beyond this machine: put a TLS proxy before it, or give --console-tls-cert")
	}
	return &Console{listener, "http://" + host, log}, nil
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
	c.log.Info("serving the console", "url", c.url)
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
	announce(c.url + "/login?token=" + secret)
	return c.serve(ctx, s, console.Options{Verify: verify, TokenInLink: true, Bill: bill})
}

func (c *Console) serve(ctx context.Context, s *services.Set, options console.Options) error {
	options.Config, options.Log = s.Config.Get, c.log
	return console.Serve(ctx, c.listener, console.New(access.Everything(s), options), c.log)
}
