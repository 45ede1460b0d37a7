package store

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/kubetoll/kubetoll/schema"
)

const (
	defaultDatabase = "kubetoll"
	// A recomputation streams a whole hour through one query.
	defaultReadTimeout = 30 * time.Minute
	defaultConnections = 32
)

// parseDSN reads a clickhouse-go DSN, and our own parameters `cluster` and `replicated`.
func parseDSN(dsn string) (*clickhouse.Options, schema.Layout, error) {
	options, err := clickhouse.ParseDSN(dsn)
	if _, quotesPassword := errors.AsType[*url.Error](err); quotesPassword {
		err = errors.New("it is not a URL")
	}
	if err != nil {
		return nil, schema.Layout{}, fmt.Errorf("the ClickHouse DSN should read like clickhouse://user:password@host:9000/kubetoll: %w", err)
	}
	if options.Auth.Database == "" {
		options.Auth.Database = defaultDatabase
	}
	if options.ReadTimeout == 0 {
		options.ReadTimeout = defaultReadTimeout
	}
	if options.MaxOpenConns == 0 {
		options.MaxOpenConns = defaultConnections
	}
	if options.Settings == nil {
		options.Settings = clickhouse.Settings{}
	}
	layout, err := takeLayout(options.Settings)
	addSettings(options.Settings, layout)
	return options, layout, err
}

// takeLayout removes our parameters, which the driver took for ClickHouse settings.
func takeLayout(settings clickhouse.Settings) (layout schema.Layout, err error) {
	if name, given := settings["cluster"]; given {
		if layout.Cluster = fmt.Sprint(name); !regexp.MustCompile(`^[\w.-]+$`).MatchString(layout.Cluster) {
			return layout, fmt.Errorf("cluster=%q in the ClickHouse DSN is no cluster name", layout.Cluster)
		}
	}
	if value, given := settings["replicated"]; given {
		// The driver reads true and false as 1 and 0.
		if layout.Replicated = value == 1; value != 0 && (value != 1 || layout.Cluster == "") {
			return layout, errors.New("replicated in the ClickHouse DSN is true or false, and needs cluster=NAME")
		}
	}
	delete(settings, "cluster")
	delete(settings, "replicated")
	return layout, nil
}

func addSettings(settings clickhouse.Settings, layout schema.Layout) {
	// An insert that returns is on disk.
	settings["async_insert"] = 0
	// Dropping copies within an insert would treble its cost, and reading drops them anyway.
	settings["optimize_on_insert"] = 0
	// One import may span years.
	settings["max_partitions_per_insert_block"] = 0
	// Copies of a request share a partition.
	settings["do_not_merge_across_partitions_select_final"] = 1
	// Under FINAL this moves only conditions on the sorting key, such as the user, which all copies share.
	settings["optimize_move_to_prewhere_if_final"] = 1
	if layout.Cluster != "" {
		// An insert that returns is on its shard, and a missing shard is an error, not an empty one.
		settings["distributed_foreground_insert"] = 1
		settings["skip_unavailable_shards"] = 0
	}
	if _, given := settings["insert_quorum"]; layout.Replicated && !given {
		settings["insert_quorum"] = "auto"
	}
}
