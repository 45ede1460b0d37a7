package credentials

import (
	"crypto/tls"
	"log/slog"
	"net"
	"testing"
)

func TestHTTP1IsPreferredButHTTP2StillServed(t *testing.T) {
	pair, err := EnsureCertificate(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	server, err := NewServerTLS(pair, "", slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	pool, err := LoadPool(pair.Cert)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		config  *tls.Config
		offered []string
		want    string
	}{
		{PreferHTTP1(server.Config()), []string{"h2", "http/1.1"}, "http/1.1"},
		{PreferHTTP1(server.Config()), []string{"h2"}, "h2"},
		// Some gRPC clients offer both, and need HTTP/2 on the port for traces.
		{server.Config(), []string{"h2", "http/1.1"}, "h2"},
	} {
		near, far := net.Pipe()
		go func() { _ = tls.Server(far, c.config).Handshake() }()
		client := tls.Client(near, &tls.Config{RootCAs: pool, ServerName: "localhost", NextProtos: c.offered})
		if err := client.Handshake(); err != nil || client.ConnectionState().NegotiatedProtocol != c.want {
			t.Errorf("offering %q gives %q and %v, want %s", c.offered, client.ConnectionState().NegotiatedProtocol, err, c.want)
		}
		_ = near.Close()
	}
}
