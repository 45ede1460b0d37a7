package credentials

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/plaintext"
)

const (
	// Replacing an authority means restarting every apiserver, and a Secret cannot renew itself.
	certificateLife = 10 * 365 * 24 * time.Hour
	clockSkew       = 24 * time.Hour
	// RenewWithin is how long before its end a certificate should be replaced.
	RenewWithin = 30 * 24 * time.Hour
)

// KeyPair names the PEM files of a certificate and its key.
type KeyPair struct{ Cert, Key string }

// ServerPair is the receiver's certificate in a credentials folder.
func ServerPair(dir string) KeyPair {
	return KeyPair{filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key")}
}

// AuthorityPair is the authority in a credentials folder. Receivers do not need it.
func AuthorityPair(dir string) KeyPair {
	return KeyPair{filepath.Join(dir, "ca.crt"), filepath.Join(dir, "ca.key")}
}

// Load reads the pair.
func (p KeyPair) Load() (*tls.Certificate, error) {
	chain, chainErr := plaintext.ReadFile(p.Cert, 8)
	key, keyErr := plaintext.ReadFile(p.Key, 8)
	certificate, err := tls.X509KeyPair(chain, key)
	if err = cmp.Or(chainErr, keyErr, err); err != nil {
		return nil, fmt.Errorf("certificate %s with key %s: %w", p.Cert, p.Key, err)
	}
	return &certificate, nil
}

// EnsureCertificate makes a certificate in dir unless there is one, so dir may be read-only.
func EnsureCertificate(dir string) (KeyPair, error) {
	pair := ServerPair(dir)
	if exists(pair.Cert) {
		return pair, nil
	}
	return pair, CoverHost(dir, "localhost")
}

// CoverHost sees to it that the certificate in dir is valid for host. It keeps the authority and
// the names so far, so that apiservers that are already set up go on trusting it.
func CoverHost(dir, host string) error {
	return locked(dir, func() error {
		pair := ServerPair(dir)
		template := &x509.Certificate{
			Subject:     pkix.Name{CommonName: "kubetoll"},
			KeyUsage:    x509.KeyUsageDigitalSignature,
			ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
			DNSNames:    []string{"localhost"},
			IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
		}
		if exists(pair.Cert) {
			current, err := pair.Load()
			if err != nil {
				return err
			}
			canSign := exists(AuthorityPair(dir).Key)
			if current.Leaf.VerifyHostname(host) == nil && (!canSign || time.Until(current.Leaf.NotAfter) > RenewWithin) {
				return nil
			}
			if !canSign {
				return fmt.Errorf("%s is not valid for %s, and there is no %s to sign a new one", pair.Cert, host, AuthorityPair(dir).Key)
			}
			template.DNSNames, template.IPAddresses = current.Leaf.DNSNames, current.Leaf.IPAddresses
		}
		if ip := net.ParseIP(host); ip == nil && !slices.Contains(template.DNSNames, host) {
			template.DNSNames = append(template.DNSNames, host)
		} else if ip != nil && !slices.ContainsFunc(template.IPAddresses, ip.Equal) {
			template.IPAddresses = append(template.IPAddresses, ip)
		}
		authority, err := ensureAuthority(AuthorityPair(dir))
		if err != nil {
			return err
		}
		return pair.issue(template, authority)
	})
}

func ensureAuthority(pair KeyPair) (*tls.Certificate, error) {
	if !exists(pair.Cert) {
		template := &x509.Certificate{
			Subject:  pkix.Name{CommonName: "kubetoll authority"},
			KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
			IsCA:     true, BasicConstraintsValid: true, MaxPathLenZero: true,
		}
		if err := pair.issue(template, nil); err != nil {
			return nil, err
		}
	}
	return pair.Load()
}

// issue writes a certificate that signer has signed, or with a nil signer, the key itself.
func (p KeyPair) issue(template *x509.Certificate, signer *tls.Certificate) error {
	key, err := p.ensureKey()
	if err != nil {
		return err
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-clockSkew), time.Now().Add(certificateLife)
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		return fmt.Errorf("make %s: %w", p.Cert, err)
	}
	return WriteFile(p.Cert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

// ensureKey keeps an existing key, so that a reader never sees a certificate and a key that differ.
func (p KeyPair) ensureKey() (*ecdsa.PrivateKey, error) {
	const blockType = "EC PRIVATE KEY"
	if exists(p.Key) {
		content, err := os.ReadFile(p.Key)
		if err != nil {
			return nil, err
		}
		block, _ := pem.Decode(content)
		if block == nil || block.Type != blockType {
			return nil, fmt.Errorf("%s was not made by kubetoll: name your own certificate with --tls-cert and --tls-key", p.Key)
		}
		return x509.ParseECPrivateKey(block.Bytes)
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return nil, err
	}
	return key, WriteFile(p.Key, pem.EncodeToMemory(&pem.Block{Type: blockType, Bytes: der}))
}
