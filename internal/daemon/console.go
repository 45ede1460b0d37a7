package daemon

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/faces/access/signon"
	"github.com/kubetoll/kubetoll/internal/faces/api"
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
	// SignOn is a file of signon.Settings, or empty.
	SignOn string
	// APIRate is how many requests a second each token or person may make. Zero is no limit.
	APIRate float64
}

// Console is an address that has been taken for the console.
type Console struct {
	listener net.Listener
	// public has the scheme and host of the listener, unless others were given.
	public  *url.URL
	signOn  *signon.Provider
	apiRate float64
	log     *slog.Logger
}

// OpenConsole takes the address. Browsers get no answer until it is served.
func OpenConsole(options ConsoleOptions, credentialsDir string, log *slog.Logger) (_ *Console, err error) {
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
	c := &Console{listener: listener, public: public, apiRate: options.APIRate, log: log}
	unnamed := public.Host == "" && !bound.IP.IsLoopback()
	public.Scheme, public.Host = cmp.Or(public.Scheme, scheme), cmp.Or(public.Host, host)
	if options.SignOn != "" && unnamed {
		err = model.Mistakef("--sign-on needs --console-url with a host, which the provider sends people back to")
	} else if options.SignOn != "" {
		c.signOn, err = signon.Open(options.SignOn, credentialsDir, public.String()+console.CallbackPath, log)
	}
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return c, nil
}

// Serve answers those who hold one of the tokens or sign on, until ctx ends.
func (c *Console) Serve(ctx context.Context, s *services.Set, tokens *credentials.Tokens) error {
	issued, err := tokens.List()
	if err != nil {
		return err
	}
	if c.signOn != nil {
		c.log.Info("sign-on needs this redirect address at the provider", "url", c.public.String()+console.CallbackPath)
		if err := c.signOn.Reach(ctx); err != nil {
			c.log.Error("only tokens work until the provider answers", "error", err)
		}
	} else if !slices.ContainsFunc(issued, func(t credentials.Token) bool { return t.Role != credentials.Cluster }) {
		c.log.Warn("nobody can sign in to the console yet: run kubetoll token create --admin")
	}
	c.log.Info("serving the console", "url", c.public.String())
	return c.serve(ctx, s, console.Options{Verify: tokens.Verify, Senders: tokens.Senders})
}

// ServeDemo announces a link that signs in with a throwaway token, and serves until ctx ends. Every page carries the label.
// A browser that comes before announce has returned waits.
func (c *Console) ServeDemo(ctx context.Context, s *services.Set, label string, announce func(link string) error) error {
	secret := rand.Text()
	verify := func(token string) (credentials.Grant, error) {
		if subtle.ConstantTimeCompare([]byte(token), []byte(secret)) != 1 {
			return credentials.Grant{}, credentials.ErrUnknownToken
		}
		return credentials.Grant{Role: credentials.Admin}, nil
	}
	if err := announce(c.public.String() + "/login?token=" + secret); err != nil {
		return err
	}
	return c.serve(ctx, s, console.Options{Verify: verify, TokenInLink: true, Label: label})
}

func (c *Console) serve(ctx context.Context, s *services.Set, options console.Options) error {
	options.Config, options.Root, options.Log = s.Config.Get, c.public.Path, c.log
	options.SignOn, options.HTTPS = c.signOn, c.public.Scheme == "https"
	source := access.Shared(access.Everything(s))
	pages, routes := console.New(source, options), api.New(source, api.Options{
		Config: s.Config.Get, Door: access.Door{Verify: options.Verify, SignOn: c.signOn}, Root: options.Root, Rate: c.apiRate, Log: c.log,
	})
	both := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path+"/", "/api/") {
			routes.ServeHTTP(w, r)
		} else {
			pages.ServeHTTP(w, r)
		}
	})
	return console.Serve(ctx, c.listener, under(options.Root, both), c.log)
}
