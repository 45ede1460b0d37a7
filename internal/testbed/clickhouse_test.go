package testbed_test

import (
	"errors"
	"net"
	"testing"

	chproto "github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

func TestEachClickHouseDSNNamesAnEmptyDatabase(t *testing.T) {
	for _, dsn := range []string{testbed.ClickHouse(t), testbed.ClickHouseHTTP(t)} {
		options, err := clickhouse.ParseDSN(dsn)
		if err != nil {
			t.Fatal(err)
		}
		conn, err := clickhouse.Open(options)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		if err := conn.Exec(t.Context(), "CREATE TABLE once (n UInt8) ENGINE = MergeTree ORDER BY n"); err != nil {
			t.Errorf("%s: %v", options.Protocol, err)
		}
	}
}

func TestAFailedHandshakeLeavesTheEngineRunning(t *testing.T) {
	server := testbed.StartClickHouse(t, "")
	ping := func(dsn string) error {
		options, err := clickhouse.ParseDSN(dsn)
		if err != nil {
			return err
		}
		db := clickhouse.OpenDB(options)
		defer db.Close()
		return db.PingContext(t.Context())
	}
	for dsn, code := range map[string]int32{server.DSN("missing"): 81, "clickhouse://kubetoll:wrong@" + server.Addr: 516} {
		if refusal, _ := errors.AsType[*clickhouse.Exception](ping(dsn)); refusal == nil || refusal.Code != code {
			t.Errorf("%s gave %v, want code %d", dsn, refusal, code)
		}
	}
	var hello chproto.Buffer
	chproto.ClientHello{ProtocolVersion: clickhouse.ClientTCPProtocolVersion, User: server.User, Password: server.Password}.Encode(&hello)
	for length := range len(hello.Buf) + 1 {
		conn, err := net.Dial("tcp", server.Addr)
		if err != nil {
			t.Fatal(err)
		}
		_, err = conn.Write(hello.Buf[:length])
		if err = errors.Join(err, conn.Close(), ping(server.DSN("system"))); err != nil {
			t.Fatalf("after a client left %d bytes into its hello: %v", length, err)
		}
	}
	server.Query(t, "SELECT sleep(0.2)")
}

func TestAShardKeepsItsRowsAcrossAKill(t *testing.T) {
	shards := testbed.ClickHouseCluster(t, "pair", 2)
	for _, shard := range shards {
		shard.Query(t, "CREATE DATABASE d")
		shard.Query(t, "CREATE TABLE d.t ENGINE = MergeTree ORDER BY number AS SELECT number FROM numbers(5)")
	}
	shards[1].Kill(t)
	if _, err := testbed.QueryHTTP(shards[1].HTTPDSN(""), "SELECT 1"); err == nil {
		t.Fatal("a killed engine answered")
	}
	shards[1].Start(t)
	if got := shards[0].Query(t, "SELECT count() FROM cluster(pair, d.t)"); got != "10" {
		t.Errorf("the cluster holds %s rows, want 10", got)
	}
}
