package store

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// connect opens a pool over the given addresses, and creates the database if it is missing.
func connect(ctx context.Context, options clickhouse.Options, addresses ...string) (driver.Conn, error) {
	options.Addr = addresses
	var conn driver.Conn
	err := ensureDatabase(ctx, options)
	if err == nil {
		conn, err = dial(ctx, options)
	}
	if err != nil {
		return nil, fmt.Errorf("connect to ClickHouse at %s: %w", strings.Join(addresses, ", "), err)
	}
	return conn, nil
}

func dial(ctx context.Context, options clickhouse.Options) (driver.Conn, error) {
	conn, err := clickhouse.Open(&options)
	if err != nil {
		return nil, err
	}
	if err := conn.Ping(ctx); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// ensureDatabase asks before it creates, so that a user without that right can use a database made for it.
func ensureDatabase(ctx context.Context, options clickhouse.Options) error {
	name := options.Auth.Database
	options.Auth.Database = "system"
	conn, err := dial(ctx, options)
	if err != nil {
		return err
	}
	server, err := conn.ServerVersion()
	if err == nil {
		err = checkVersion(server.Version.Major, server.Version.Minor)
	}
	if err != nil {
		return errors.Join(err, conn.Close())
	}
	var exists uint8
	if err = conn.QueryRow(ctx, "EXISTS DATABASE "+quoteIdentifier(name)).Scan(&exists); err == nil && exists == 0 {
		err = conn.Exec(ctx, "CREATE DATABASE IF NOT EXISTS "+quoteIdentifier(name))
	}
	return errors.Join(err, conn.Close())
}

// checkVersion refuses a server that lacks the table setting merge_selector_base, the newest thing that the schema needs.
func checkVersion(year, month uint64) error {
	const oldestYear, oldestMonth = 24, 11
	if year < oldestYear || year == oldestYear && month < oldestMonth {
		return fmt.Errorf("it is version %d.%d, and kubetoll needs %d.%d or later", year, month, oldestYear, oldestMonth)
	}
	return nil
}

// eachServer calls work with a connection to each server of a cluster, or with the pool if there is
// no cluster. Where replicas stand in for each other, a server that is down is left out.
func (s *Store) eachServer(ctx context.Context, work func(driver.Conn) error) error {
	if s.layout.Cluster == "" {
		return work(s.conn)
	}
	for _, address := range s.options.Addr {
		conn, err := connect(ctx, s.options, address)
		if _, answered := errors.AsType[*clickhouse.Exception](err); err != nil && !answered && s.layout.Replicated {
			continue
		}
		if err != nil {
			return err
		}
		if err := errors.Join(work(conn), conn.Close()); err != nil {
			return fmt.Errorf("on %s: %w", address, err)
		}
	}
	return nil
}

// eachHolder calls work for each place that holds rows of a table, with the table's name there.
// Mutations need it, since a Distributed table takes none.
func (s *Store) eachHolder(ctx context.Context, table string, work func(conn driver.Conn, table string) error) error {
	local := s.layout.LocalTable(table)
	if local == table {
		return work(s.conn, table)
	}
	return s.eachServer(ctx, func(conn driver.Conn) error { return work(conn, local) })
}

// CatchUp returns once every replica that is up holds all that was stored before the call. A run that read a lagging
// replica would otherwise pass for fresh, and a close could freeze too little. select_sequential_consistency does not
// help, since facts and usage are inserted in parallel.
func (s *Store) CatchUp(ctx context.Context) error {
	if !s.layout.Replicated {
		return nil
	}
	return s.eachServer(ctx, func(conn driver.Conn) error {
		var tables []string
		if err := conn.QueryRow(ctx, "SELECT groupArray(table) FROM system.replicas WHERE database = currentDatabase()").Scan(&tables); err != nil {
			return err
		}
		for _, table := range tables {
			if err := conn.Exec(ctx, "SYSTEM SYNC REPLICA "+quoteIdentifier(table)+" LIGHTWEIGHT"); err != nil {
				return err
			}
		}
		return nil
	})
}

// checkCluster refuses a DSN that lists fewer servers than the cluster has, since each needs its tables.
func (s *Store) checkCluster(ctx context.Context) error {
	if s.layout.Cluster == "" {
		return nil
	}
	var servers uint64
	if err := s.conn.QueryRow(ctx, "SELECT count() FROM system.clusters WHERE cluster = ?", s.layout.Cluster).Scan(&servers); err != nil {
		return fmt.Errorf("look up the ClickHouse cluster: %w", err)
	}
	if int(servers) != len(s.options.Addr) {
		return fmt.Errorf("the ClickHouse cluster %s has %d servers and the DSN lists %d: list each, separated by commas",
			s.layout.Cluster, servers, len(s.options.Addr))
	}
	return nil
}
