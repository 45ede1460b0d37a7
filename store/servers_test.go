package store

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed"
	"github.com/kubetoll/kubetoll/schema"
)

func TestClickHouseAcceptsTheReplicatedSchema(t *testing.T) {
	t.Parallel()
	s := openStore(t, testbed.ReplicatedClickHouse(t, "alone").HTTPDSN("kubetoll")+"?cluster=alone&replicated=true")
	for query, want := range map[string]string{
		"SELECT groupArray(name) FROM system.tables WHERE database = 'kubetoll' AND engine LIKE '%MergeTree' AND engine NOT LIKE 'Replicated%'": "['schema_migrations']",
		"SELECT (zookeeper_path, replica_name) FROM system.replicas WHERE table = 'request_facts_local'":                                        "('/kubetoll/kubetoll/request_facts/1','1')",
		"SELECT (zookeeper_path, replica_name) FROM system.replicas WHERE table = 'runs'":                                                       "('/kubetoll/kubetoll/runs','1-1')",
		"SELECT engine_full LIKE '%, rank) %' FROM system.tables WHERE name = 'request_facts_local'":                                            "1",
	} {
		if got := textOf(t, s, "SELECT toString(("+query+"))"); got != want {
			t.Errorf("%s gives %s, want %s", query, got, want)
		}
	}
	// These tables take no ALTER, so they were created whole, as those of a replica that joins later must be.
	const columns = `SELECT arrayStringConcat(arraySort(groupArray(concatWithSeparator(' ', table, toString(position), name, type, compression_codec))), '\n')
		FROM system.columns WHERE database = currentDatabase() AND NOT endsWith(table, '_local')`
	if diff := cmp.Diff(textOf(t, openStore(t, testbed.ClickHouse(t)), columns), textOf(t, s, columns)); diff != "" {
		t.Errorf("the columns of one server (-) and of a replica (+):\n%s", diff)
	}
}

func TestBadClusterParametersAreNamed(t *testing.T) {
	for parameters, complaint := range map[string]string{
		"cluster=a%27b":              "no cluster name",
		"replicated=true":            "needs cluster=NAME",
		"cluster=a&replicated=maybe": "true or false",
	} {
		if _, _, err := parseDSN("clickhouse://127.0.0.1:9000/kubetoll?" + parameters); err == nil || !strings.Contains(err.Error(), complaint) {
			t.Errorf("%s: got %v, want %q", parameters, err, complaint)
		}
	}
}

func TestAColumnIsAddedToEachShardAndToTheTableOverThem(t *testing.T) {
	t.Parallel()
	shards := testbed.ClickHouseCluster(t, "pair", 2)
	s := openStore(t, strings.Replace(shards[0].HTTPDSN("kubetoll"), shards[0].HTTPAddr, shards[0].HTTPAddr+","+shards[1].HTTPAddr, 1)+"?cluster=pair")
	err := s.apply(t.Context(), schema.Migration{Version: 1, Statements: []string{"ALTER TABLE span_facts ADD COLUMN IF NOT EXISTS added UInt8"}})
	if err != nil {
		t.Fatal(err)
	}
	for i, shard := range shards {
		const holders = "SELECT arraySort(groupArray(table)) FROM system.columns WHERE database = 'kubetoll' AND name = 'added'"
		if got := shard.Query(t, holders); got != "['span_facts','span_facts_local']" {
			t.Errorf("on shard %d the column is in %s", i, got)
		}
	}
}

func TestAServerThatIsTooOldIsNamed(t *testing.T) {
	if err := checkVersion(24, 8); err == nil || !strings.Contains(err.Error(), "24.8, and kubetoll needs 24.11") {
		t.Errorf("24.8 gives %v", err)
	}
	if err := errors.Join(checkVersion(24, 11), checkVersion(25, 1)); err != nil {
		t.Error(err)
	}
}

func TestAnInsertThatEqualsAnEarlierOneIsStored(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *Store) {
		for _, zone := range []string{"Europe/Berlin", "Asia/Tokyo", "Europe/Berlin"} {
			if err := s.SaveConfig(t.Context(), model.Config{Timezone: zone}); err != nil {
				t.Fatal(err)
			}
			expectRead(t, model.Config{Timezone: zone})(s.Config(t.Context()))
		}
		batch := model.Batch{Scrapes: []model.Scrape{{Component: model.APIServer, Instance: "a", At: noon + 30*model.Minute}}}
		writeTwice(t, s, batch)
		expectRead(t, map[string]uint64{"prod": 10})(s.FactCounts(t.Context()))
		for range 2 {
			if err := s.conn.Exec(t.Context(), "INSERT INTO exports VALUES ('a', 'csv')"); err != nil {
				t.Fatal(err)
			}
		}
		if got := textOf(t, s, "SELECT toString(count()) FROM exports"); got != "1" {
			t.Errorf("the engine has kept %s equal inserts, so this test shows nothing", got)
		}
	})
}
