package testbed

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"net"
	"path/filepath"
	"time"
)

// Certificate is a key pair, in memory and as PEM files.
type Certificate struct {
	CertFile, KeyFile string
	CertPEM, KeyPEM   string
	Pair              tls.Certificate
}

// CA is a certificate authority that lasts for one test.
type CA struct{ Certificate }

// NewCA makes a certificate authority.
func NewCA(t T) *CA {
	t.Helper()
	return &CA{sign(t, &x509.Certificate{
		Subject: pkix.Name{CommonName: "test bed CA"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)}
}

// Issue makes a certificate that is good for a client of that name, and for a server on loopback.
func (ca *CA) Issue(t T, commonName string) Certificate {
	t.Helper()
	return sign(t, &x509.Certificate{
		Subject:  pkix.Name{CommonName: commonName},
		DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, ca)
}

// ClientConfig trusts this authority alone.
func (ca *CA) ClientConfig() *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(ca.Pair.Leaf)
	return &tls.Config{RootCAs: roots}
}

func sign(t T, template *x509.Certificate, ca *CA) Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	issuer, issuerKey := template, any(key)
	if ca != nil {
		issuer, issuerKey = ca.Pair.Leaf, ca.Pair.PrivateKey
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, issuer, &key.PublicKey, issuerKey)
	must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)

	dir := t.TempDir()
	c := Certificate{
		CertPEM: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})),
		KeyPEM:  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})),
	}
	c.CertFile, c.KeyFile = WriteFile(t, filepath.Join(dir, "tls.crt"), c.CertPEM), WriteFile(t, filepath.Join(dir, "tls.key"), c.KeyPEM)
	c.Pair, err = tls.X509KeyPair([]byte(c.CertPEM), []byte(c.KeyPEM))
	must(t, err)
	return c
}

// TLSFront puts TLS before a plain TCP service and returns the new address.
// The embedded ClickHouse cannot open its own secure ports.
func TLSFront(t T, ca *CA, target string) string {
	t.Helper()
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{ca.Issue(t, "front").Pair}})
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go acceptAll(listener, func(client net.Conn) { relay(client, target) })
	return listener.Addr().String()
}

func acceptAll(listener net.Listener, serve func(net.Conn)) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go serve(client)
	}
}

func relay(client net.Conn, target string) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}
