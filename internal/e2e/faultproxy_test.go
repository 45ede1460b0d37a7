package e2e

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// faultProxy passes TCP on to a target, and can cut or delay it.
type faultProxy struct {
	addr, target string
	delay        atomic.Int64
	refusing     atomic.Bool
	open         sync.Map
}

func startFaultProxy(t *testing.T, target string) *faultProxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &faultProxy{addr: listener.Addr().String(), target: target}
	t.Cleanup(func() {
		_ = listener.Close()
		p.cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client)
		}
	}()
	return p
}

func (p *faultProxy) serve(client net.Conn) {
	defer client.Close()
	if p.refusing.Load() {
		return
	}
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		return
	}
	p.open.Store(client, server)
	defer p.open.Delete(client)
	go p.copy(server, client)
	p.copy(client, server)
}

func (p *faultProxy) copy(to, from net.Conn) {
	defer to.Close()
	buffer := make([]byte, 256<<10)
	for {
		n, readErr := from.Read(buffer)
		for began := time.Now(); time.Since(began) < time.Duration(p.delay.Load()); {
			time.Sleep(10 * time.Millisecond)
		}
		if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
			return
		}
	}
}

// cut drops every connection, and new ones until heal.
func (p *faultProxy) cut() {
	p.refusing.Store(true)
	for client, server := range p.open.Range {
		_ = client.(net.Conn).Close()
		_ = server.(net.Conn).Close()
	}
}

func (p *faultProxy) heal() {
	p.refusing.Store(false)
	p.delay.Store(0)
}
