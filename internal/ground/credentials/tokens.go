package credentials

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/plaintext"
	"github.com/kubetoll/kubetoll/internal/ground/yamltext"
)

const (
	tokensFile    = "tokens.json"
	tokensVersion = 1
	tokenIDDigits = 8
)

// ErrUnknownToken is the answer for a token that was never issued, has expired or was revoked.
var ErrUnknownToken = errors.New("unknown, expired or revoked token")

// ExpiredError is an ErrUnknownToken for a token whose time has passed.
type ExpiredError struct{ At time.Time }

func (e ExpiredError) Error() string { return "the token expired at " + e.At.Format(time.RFC3339) }
func (e ExpiredError) Unwrap() error { return ErrUnknownToken }

// Token is what is kept of a token. The secret is random and long, so a fast hash protects it.
type Token struct {
	// ID is also the public start of the secret, after "kt_".
	ID string `json:"id"`
	Grant
	SHA256  string    `json:"sha256"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
	// LifeSeconds is how long it was issued for. A rotation brings Expires forward, and leaves this.
	LifeSeconds int64 `json:"life_seconds,omitempty"`
}

// Expired reports whether the token's time has passed.
func (t Token) Expired(now time.Time) bool { return !t.Expires.IsZero() && !now.Before(t.Expires) }

type tokenList struct {
	Version int     `json:"version"`
	Tokens  []Token `json:"tokens"`
}

// Tokens is the token file of a credentials folder.
type Tokens struct {
	path   string
	byHash watched[map[string]Token]
}

// OpenTokens returns the tokens in dir. A missing file holds none.
func OpenTokens(dir string) *Tokens {
	t := &Tokens{path: filepath.Join(dir, tokensFile)}
	t.byHash.paths = []string{t.path}
	t.byHash.load = func() (map[string]Token, error) {
		tokens, err := t.List()
		byHash := make(map[string]Token, len(tokens))
		for _, token := range tokens {
			byHash[token.SHA256] = token
		}
		return byHash, err
	}
	return t
}

// Verify returns what a secret allows. An error other than ErrUnknownToken means that the file is unreadable.
func (t *Tokens) Verify(secret string) (Grant, error) {
	byHash, err := t.byHash.get()
	if err != nil {
		return Grant{}, err
	}
	token, known := byHash[hashToken(secret)]
	if !known {
		return Grant{}, ErrUnknownToken
	} else if token.Expired(time.Now()) {
		return Grant{}, ExpiredError{token.Expires}
	}
	return token.Grant, nil
}

// ClusterOf returns the cluster whose events a secret may send, or "" if there is none.
func (t *Tokens) ClusterOf(secret string) (string, error) {
	grant, err := t.Verify(secret)
	if errors.Is(err, ErrUnknownToken) || err == nil && grant.Role != Cluster {
		return "", nil
	}
	return grant.Name, err
}

// List returns the tokens, oldest first.
func (t *Tokens) List() ([]Token, error) {
	content, err := plaintext.ReadFile(t.path, 256)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var list tokenList
	if err := json.Unmarshal(content, &list); err != nil {
		return nil, fmt.Errorf("%s: %w", t.path, yamltext.ExplainJSON(err))
	}
	if list.Version != tokensVersion {
		return nil, fmt.Errorf("%s has version %d, and this release reads version %d", t.path, list.Version, tokensVersion)
	}
	return list.Tokens, nil
}

// Issue adds a token and returns its secret, which is kept nowhere. It never expires if expires is zero.
func (t *Tokens) Issue(grant Grant, expires time.Time) (string, error) {
	token, secret := newToken(grant, expires)
	return secret, t.update(func(tokens []Token) ([]Token, error) { return append(tokens, token), nil })
}

// Rotate issues a token, and lets the earlier ones with the same grant expire after grace.
// If expires is zero, it lasts as long as the newest of them was meant to.
func (t *Tokens) Rotate(grant Grant, expires time.Time, grace time.Duration) (string, error) {
	token, secret := newToken(grant, expires)
	end := token.Created.Add(grace)
	return secret, t.update(func(tokens []Token) ([]Token, error) {
		var newest *Token
		for i, old := range tokens {
			if !old.Equal(grant) {
				continue
			}
			if newest = &old; !old.Expired(end) {
				tokens[i].Expires = end
			}
		}
		if newest == nil {
			return nil, fmt.Errorf("%s holds no token for %s", t.path, grant)
		}
		if expires.IsZero() && newest.LifeSeconds > 0 {
			token.LifeSeconds, token.Expires = newest.LifeSeconds, token.Created.Add(time.Duration(newest.LifeSeconds)*time.Second)
		}
		return append(tokens, token), nil
	})
}

// Revoke removes the tokens that match, and returns how many. It is an error if none does.
func (t *Tokens) Revoke(match func(Token) bool) (revoked int, err error) {
	err = t.update(func(tokens []Token) ([]Token, error) {
		kept := slices.DeleteFunc(tokens, match)
		if revoked = len(tokens) - len(kept); revoked == 0 {
			return nil, fmt.Errorf("%s holds no such token", t.path)
		}
		return kept, nil
	})
	return revoked, err
}

func (t *Tokens) update(change func([]Token) ([]Token, error)) error {
	return locked(filepath.Dir(t.path), func() error {
		tokens, err := t.List()
		if err != nil {
			return err
		}
		if tokens, err = change(tokens); err != nil {
			return err
		}
		content, err := json.MarshalIndent(tokenList{tokensVersion, tokens}, "", "  ")
		if err != nil {
			return err
		}
		return WriteFile(t.path, append(content, '\n'))
	})
}

func newToken(grant Grant, expires time.Time) (Token, string) {
	id := strings.ToLower(rand.Text()[:tokenIDDigits])
	secret := "kt_" + id + "_" + rand.Text() + rand.Text()
	token := Token{ID: id, Grant: grant, SHA256: hashToken(secret), Created: time.Now().UTC().Truncate(time.Second)}
	if !expires.IsZero() {
		token.Expires = expires.UTC().Truncate(time.Second)
		token.LifeSeconds = token.Expires.Unix() - token.Created.Unix()
	}
	return token, secret
}

func hashToken(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}
