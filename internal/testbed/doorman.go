package testbed

import (
	"bytes"
	"io"
	"net"
	"strings"

	chproto "github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
)

// doorman stands before an engine's native port. A ClickHouse server survives a failed
// handshake, but the library aborts. So the doorman refuses a wrong login or database
// as a server would, and finishes the handshake of a client that is killed half way.
// All later bytes pass untouched.
type doorman struct {
	server *ClickHouseServer
	target string
}

func (d doorman) admit(client net.Conn) {
	defer client.Close()
	var received bytes.Buffer
	var hello chproto.ClientHello
	reader := chproto.NewReader(io.TeeReader(client, &received))
	if _, err := reader.UVarInt(); err != nil || hello.Decode(reader) != nil {
		return
	}
	if refusal := d.check(hello); refusal != nil {
		var packet chproto.Buffer
		chproto.ServerCodeException.Encode(&packet)
		refusal.EncodeAware(&packet, hello.ProtocolVersion)
		_, _ = client.Write(packet.Buf)
		return
	}
	engine, err := net.Dial("tcp", d.target)
	if err != nil {
		return
	}
	defer engine.Close()
	// clickhouse-go ends its handshake with an empty quota key: one zero byte, which is sent in its stead.
	var sentAhead int64
	if hello.ProtocolVersion == clickhouse.ClientTCPProtocolVersion {
		received.WriteByte(0)
		sentAhead = 1
	}
	go func() {
		_, _ = received.WriteTo(engine)
		_, _ = io.CopyN(io.Discard, client, sentAhead)
		_, _ = io.Copy(engine, client)
		_ = engine.(*net.TCPConn).CloseWrite()
	}()
	_, _ = io.Copy(client, engine)
}

func (d doorman) check(hello chproto.ClientHello) *chproto.Exception {
	if hello.User != d.server.User || hello.Password != d.server.Password {
		return &chproto.Exception{Code: chproto.ErrAuthenticationFailed, Name: "DB::Exception", Message: hello.User + ": Authentication failed"}
	}
	if hello.Database == "" {
		return nil
	}
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(hello.Database)
	if answer, _ := QueryHTTP(d.server.HTTPDSN(""), `EXISTS DATABASE "`+quoted+`"`); answer == "0" {
		return &chproto.Exception{Code: chproto.ErrUnknownDatabase, Name: "DB::Exception", Message: "Database " + hello.Database + " does not exist"}
	}
	return nil
}
