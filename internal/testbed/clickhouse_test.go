package testbed_test

import (
	"testing"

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
