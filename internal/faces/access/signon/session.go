package signon

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/plaintext"
)

const (
	shortestKey = 32
	// Browsers drop a cookie of more than 4096 bytes without a word.
	longestSealed = 3900
)

// Session is kept by the browser alone, so any replica with the same key can check it.
type Session struct {
	Person
	Sealed string
	Until  time.Time
}

// session holds groups, and not what they allow, so that a change of the settings applies at once.
type session struct {
	Subject, Name string
	Groups        []string
	Began         time.Time
}

func (s *setup) startSession(person Person, groups []string) (Session, error) {
	groups = slices.DeleteFunc(groups, func(group string) bool { return s.grant(group).Role == "" })
	now := time.Now()
	sealed, err := s.seal("session", session{person.Subject, person.Name, groups, now})
	if len(sealed) > longestSealed {
		return Session{}, Refused{fmt.Sprintf("%d of your groups give access, which is more than a session holds. Ask to be made a viewer of all teams.", len(groups)), true}
	}
	return Session{person, sealed, now.Add(s.sessionLife())}, err
}

// Resume checks a session's sealed text.
func (p *Provider) Resume(sealed string) (Person, error) {
	s := p.current()
	var kept session
	if !s.unseal("session", sealed, &kept) {
		return Person{}, refusef("Your session ended, since kubetoll's session key or sign-on provider has changed.")
	}
	if end := kept.Began.Add(s.sessionLife()); !time.Now().Before(end) {
		return Person{}, Expired(end)
	}
	person := Person{kept.Subject, kept.Name, s.grant(kept.Groups...)}
	if person.Role == "" {
		return Person{}, refusef("Your session ended, since your groups no longer give access.")
	}
	return person, nil
}

// Expired is the refusal of a session whose time has run out.
func Expired(at time.Time) error { return refusef("Your session expired at %s.", Clock(at)) }

type sealer struct{ cipher.AEAD }

func readSealer(file string) (sealer, error) {
	secret, err := plaintext.ReadSecret(file)
	if err != nil {
		return sealer{}, err
	} else if len(secret) < shortestKey {
		return sealer{}, fmt.Errorf("%s holds fewer than %d characters: make one with `openssl rand -hex 32`", file, shortestKey)
	}
	key := sha256.Sum256([]byte(secret))
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return sealer{}, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return sealer{aead}, err
}

// label keeps a sealed text from serving another purpose, or another provider, whose groups may have the same names.
func (s *setup) label(purpose string) []byte {
	return []byte(purpose + "\n" + s.Issuer + "\n" + s.ClientID)
}

func (s *setup) seal(purpose string, value any) (string, error) {
	key, keyErr := s.key()
	plain, err := json.Marshal(value)
	if err := cmp.Or(keyErr, err); err != nil {
		return "", err
	}
	return base64.RawURLEncoding.EncodeToString(key.Seal(nil, nil, plain, s.label(purpose))), nil
}

func (s *setup) unseal(purpose, text string, value any) bool {
	key, keyErr := s.key()
	sealed, err := base64.RawURLEncoding.DecodeString(text)
	if keyErr != nil || err != nil {
		return false
	}
	plain, err := key.Open(nil, nil, sealed, s.label(purpose))
	return err == nil && json.Unmarshal(plain, value) == nil
}
