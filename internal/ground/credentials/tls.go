package credentials

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/plaintext"
)

// ServerTLS serves a certificate, and checks those of clients, from files that may change.
type ServerTLS struct {
	config  watched[*tls.Config]
	log     *slog.Logger
	failing atomic.Bool
}

// NewServerTLS loads pair and, unless clientCA is empty, the authorities of client certificates.
// A client need not have a certificate, but one that it shows must be valid.
func NewServerTLS(pair KeyPair, clientCA string, log *slog.Logger) (*ServerTLS, error) {
	s := &ServerTLS{log: log}
	s.config.paths = []string{pair.Cert, pair.Key, clientCA}
	s.config.load = func() (*tls.Config, error) {
		certificate, err := pair.Load()
		if err != nil {
			return nil, err
		}
		config := &tls.Config{
			MinVersion:   tls.VersionTLS12,
			Certificates: []tls.Certificate{*certificate},
			NextProtos:   []string{"h2", "http/1.1"},
		}
		if clientCA != "" {
			config.ClientAuth = tls.VerifyClientCertIfGiven
			config.ClientCAs, err = LoadPool(clientCA)
		}
		return config, err
	}
	_, err := s.config.get()
	return s, err
}

// Config is for an http.Server.
func (s *ServerTLS) Config() *tls.Config {
	return &tls.Config{
		MinVersion:         tls.VersionTLS12,
		GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return s.current(), nil },
	}
}

// PreferHTTP1 returns a copy of a ServerTLS's config that picks HTTP/1.1 for a client that offers both versions,
// as an apiserver does. On large bodies, HTTP/2's frames and flow control cost more than decrypting them.
func PreferHTTP1(config *tls.Config) *tls.Config {
	preferred := config.Clone()
	preferred.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		current, err := config.GetConfigForClient(hello)
		if err != nil {
			return nil, err
		}
		current = current.Clone()
		current.NextProtos = []string{"http/1.1", "h2"}
		return current, nil
	}
	return preferred
}

// Expiry is when the certificate in use ends.
func (s *ServerTLS) Expiry() time.Time { return s.current().Certificates[0].Leaf.NotAfter }

// current outlasts the moment of a renewal at which the certificate is new and the key still old.
func (s *ServerTLS) current() *tls.Config {
	config, err := s.config.get()
	if wasFailing := s.failing.Swap(err != nil); err != nil && !wasFailing {
		s.log.Warn("cannot reload the certificate; keeping the last good one", "error", err)
	}
	return config
}

// ReadCertificates returns the certificates of a PEM file, without any key that it also holds.
func ReadCertificates(path string) (certificates []byte, err error) {
	content, err := plaintext.ReadFile(path, 8)
	if err != nil {
		return nil, err
	}
	for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
		if _, err := x509.ParseCertificate(block.Bytes); err == nil {
			certificates = append(certificates, pem.EncodeToMemory(block)...)
		}
	}
	if certificates == nil {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return certificates, nil
}

// LoadPool reads a PEM file of authorities.
func LoadPool(path string) (*x509.CertPool, error) {
	certificates, err := ReadCertificates(path)
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(certificates)
	return pool, err
}

// ClientTLS trusts the authorities in caFile, or the system's for none, and shows pair if it is given.
func ClientTLS(caFile string, pair KeyPair) (config *tls.Config, err error) {
	config = &tls.Config{MinVersion: tls.VersionTLS12}
	if caFile != "" {
		if config.RootCAs, err = LoadPool(caFile); err != nil {
			return nil, err
		}
	}
	if pair.Cert != "" {
		// Read for each connection, so that a renewed certificate needs no restart.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return pair.Load() }
		_, err = pair.Load()
	}
	return config, err
}
