package signon

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

// AttemptLife is how long a person may stay at the provider.
const AttemptLife = 15 * time.Minute

// Attempt is a sign-on that has begun.
type Attempt struct {
	// Address is the provider's page.
	Address string
	// The browser keeps Sealed, and Finish needs the one that goes with the State that comes back.
	State, Sealed string
}

type attempt struct {
	State, Nonce, Verifier, Next string
	Until                        time.Time
}

// Begin starts the authorization code flow, with PKCE. Finish gives next back.
func (p *Provider) Begin(ctx context.Context, next string) (Attempt, error) {
	s := p.current()
	client, _, err := s.oauth(ctx, p.redirect)
	if err != nil {
		return Attempt{}, err
	}
	a := attempt{rand.Text(), rand.Text(), oauth2.GenerateVerifier(), next, time.Now().Add(AttemptLife)}
	sealed, err := s.seal("attempt", a)
	return Attempt{client.AuthCodeURL(a.State, oidc.Nonce(a.Nonce), oauth2.S256ChallengeOption(a.Verifier)), a.State, sealed}, err
}

func (s *setup) oauth(ctx context.Context, redirect string) (*oauth2.Config, *oidc.Provider, error) {
	provider, err := s.provider(ctx)
	if err != nil {
		return nil, nil, err
	}
	var offered struct {
		Scopes []string `json:"scopes_supported"`
	}
	secret, err := s.clientSecret()
	if err := cmp.Or(err, provider.Claims(&offered)); err != nil {
		return nil, nil, err
	}
	scopes := slices.DeleteFunc(slices.Clone(s.Scopes), func(scope string) bool { return scope == oidc.ScopeOpenID })
	if len(s.Scopes) == 0 {
		// Some providers send groups only for this scope, and others refuse it.
		if scopes = []string{"profile", "email"}; slices.Contains(offered.Scopes, "groups") {
			scopes = append(scopes, "groups")
		}
	}
	return &oauth2.Config{
		ClientID: s.ClientID, ClientSecret: secret, Endpoint: provider.Endpoint(), RedirectURL: redirect, Scopes: append([]string{oidc.ScopeOpenID}, scopes...),
	}, provider, nil
}

// Finish reads the parameters with which the provider sent a person back. next is empty if the attempt is unknown.
func (p *Provider) Finish(ctx context.Context, sealed string, answer url.Values) (_ Session, next string, err error) {
	s := p.current()
	var a attempt
	if !s.unseal("attempt", sealed, &a) || a.State != answer.Get("state") || time.Now().After(a.Until) {
		return Session{}, "", refusef("This sign-on was not begun in this browser, at this address, in the last %.0f minutes. Try again.", AttemptLife.Minutes())
	}
	said, groups, err := s.redeem(ctx, p.redirect, a, answer)
	if err != nil {
		return Session{}, a.Next, err
	}
	person, err := s.admit(said.texts("sub")[0], said, groups)
	if err != nil {
		return Session{}, a.Next, err
	}
	session, err := s.startSession(person, groups)
	return session, a.Next, err
}

func (s *setup) redeem(ctx context.Context, redirect string, a attempt, answer url.Values) (said claims, groups []string, err error) {
	if answer.Has("error") {
		return nil, nil, refusef("The provider refused the sign-on: %.300s", cmp.Or(answer.Get("error_description"), answer.Get("error")))
	}
	ctx = oidc.ClientContext(ctx, s.client)
	client, provider, err := s.oauth(ctx, redirect)
	if err != nil {
		return nil, nil, err
	}
	tokens, err := client.Exchange(ctx, answer.Get("code"), oauth2.VerifierOption(a.Verifier))
	// A provider's description may quote the client's secret.
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return nil, nil, refusef("The provider did not accept the sign-on's code: %.100s.", cmp.Or(refusal.ErrorCode, refusal.Response.Status))
	} else if err != nil {
		return nil, nil, fmt.Errorf("redeem a sign-on's code: %w", err)
	}
	jwt, _ := tokens.Extra("id_token").(string)
	token, said, err := s.verify(ctx, jwt, s.ClientID)
	if err != nil {
		return nil, nil, err
	} else if token.Nonce != a.Nonce {
		return nil, nil, refusef("The provider's token belongs to another sign-on: its nonce differs. Try again.")
	}
	if groups = said.groups(&s.Settings); len(groups) > 0 {
		return said, groups, nil
	}
	// Some providers keep the groups out of the token. One that has none there either is refused for lack of them.
	var more claims
	if info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens)); err == nil && info.Subject == token.Subject && info.Claims(&more) == nil {
		groups = more.groups(&s.Settings)
	}
	return said, groups, nil
}
