package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"

	"github.com/spf13/pflag"

	"github.com/kubetoll/kubetoll/internal/faces/terminal"
	"github.com/kubetoll/kubetoll/internal/ground/config"
	"github.com/kubetoll/kubetoll/internal/ground/engine"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
	"github.com/kubetoll/kubetoll/internal/services/usage"
	"github.com/kubetoll/kubetoll/store"
)

// app is what every command shares: the streams, the common flags, and the way to the store.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	out            terminal.Printer
	getenv         func(string) string
	log            *slog.Logger

	data, clickhouse, configFile, libchdb string
	logFormat, logLevel                   string

	given *model.ConfigFile

	// started is set once the command line is accepted, which tells failures from wrong usage.
	started bool
}

func (a *app) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&a.data, "data", "", "`folder` for the embedded store, certificates and spool (default: kubetoll in your data folder)")
	flags.StringVar(&a.clickhouse, "clickhouse", "", "`DSN` of a ClickHouse server to use in place of the embedded one")
	flags.StringVar(&a.configFile, "config", "", "configuration `file` (default: the one last stored)")
	flags.StringVar(&a.libchdb, "libchdb", "", "`file` of the embedded engine, in place of downloading it")
	flags.StringVar(&a.logFormat, "log-format", "text", "log as text or json")
	flags.StringVar(&a.logLevel, "log-level", "info", "log from debug, info, warn or error up")
}

func (a *app) startLog() error {
	var level slog.Level
	if err := level.UnmarshalText([]byte(a.logLevel)); err != nil {
		return fmt.Errorf("--log-level %q: use debug, info, warn or error", a.logLevel)
	}
	options := &slog.HandlerOptions{Level: level}
	switch a.logFormat {
	case "text":
		a.log = slog.New(slog.NewTextHandler(a.stderr, options))
	case "json":
		a.log = slog.New(slog.NewJSONHandler(a.stderr, options))
	default:
		return fmt.Errorf("--log-format %q: use text or json", a.logFormat)
	}
	return nil
}

// dataDir is --data, or its default. It may not exist yet.
func (a *app) dataDir() (string, error) {
	if a.data != "" {
		return a.data, nil
	}
	if base := a.getenv("XDG_DATA_HOME"); base != "" {
		return filepath.Join(base, "kubetoll"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("give --data, since there is no default folder: %w", err)
	}
	if runtime.GOOS == "darwin" {
		return filepath.Join(home, "Library", "Application Support", "kubetoll"), nil
	}
	return filepath.Join(home, ".local", "share", "kubetoll"), nil
}

// openMode says how a command uses the store.
type openMode struct {
	// saveConfig stores --config, if given, for workers and SQL views.
	saveConfig bool
	// followConfig takes up changes of the stored configuration, unless --config is given.
	followConfig bool
	// supervise restarts an embedded engine that dies.
	supervise bool
	// scratch deletes the data folder afterwards.
	scratch bool
}

// givenFile reads --config, only once since it may be a pipe. It is nil without.
func (a *app) givenFile() (*model.ConfigFile, error) {
	if a.configFile == "" {
		return nil, nil
	}
	if a.given == nil {
		file, err := config.Read(a.configFile)
		if err != nil {
			return nil, err
		}
		a.given = &file
	}
	return a.given, nil
}

// givenConfig is givenFile's settings.
func (a *app) givenConfig() (*model.Config, error) {
	file, err := a.givenFile()
	if file == nil {
		return nil, err
	}
	return &file.Config, nil
}

// withServices opens the store, calls use, and closes it again.
func (a *app) withServices(ctx context.Context, mode openMode, use func(*services.Set) error) (err error) {
	options := services.Options{
		Log: a.log, Closing: a.out.CountProgress("Closing clusters"),
		Progress: usage.Progress{Hours: a.out.CountProgress("Attributing hours"), Days: a.out.CountProgress("Summing days")},
	}
	if options.Config, err = a.givenConfig(); err != nil {
		return err
	}
	return a.withDSN(ctx, mode, func(dsn string) (err error) {
		s, err := store.Open(ctx, dsn)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, s.Close()) }()
		svc, err := services.New(ctx, s, options)
		if err == nil {
			a.out.Zone, err = svc.Config.Get().Location()
		}
		if err != nil {
			return err
		}
		following, stop := context.WithCancel(ctx)
		defer stop()
		if mode.followConfig && options.Config == nil {
			go svc.Config.Follow(following, a.log)
		} else if mode.followConfig {
			go svc.Config.FollowBills(following, a.log)
		}
		if mode.saveConfig && options.Config != nil {
			return a.storeConfig(ctx, svc, a.given, mode.supervise, func() error { return use(svc) })
		}
		return use(svc)
	})
}

// checkDSN reads --clickhouse, if given, and connects to nothing.
func checkDSN(dsn string) error {
	if dsn == "" {
		return nil
	}
	ended, end := context.WithCancel(context.Background())
	end()
	if _, err := store.Open(ended, dsn); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// withDSN calls use with --clickhouse, or with the embedded engine running.
func (a *app) withDSN(ctx context.Context, mode openMode, use func(dsn string) error) (err error) {
	if a.clickhouse != "" {
		return use(a.clickhouse)
	}
	dir, err := a.dataDir()
	if err != nil {
		return err
	}
	embedded, err := engine.Start(ctx, engine.Options{
		Dir: dir, Library: a.libchdb, Progress: a.stderr, Log: a.log, Supervise: mode.supervise, Temporary: mode.scratch,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, embedded.Close()) }()
	return use(embedded.DSN())
}
