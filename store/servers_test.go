package store

import (
	"strings"
	"testing"

	"github.com/kubetoll/kubetoll/internal/testbed"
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
