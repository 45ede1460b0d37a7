// Package engine runs a real ClickHouse engine beside the program, so that
// kubetoll needs no database server.
//
// The engine is a process of its own, shared by every command that uses the
// same data folder. Two file locks govern its life:
//
//   - The engine holds running.lock. Whoever finds that free starts an engine.
//   - Each user holds users.lock shared. The engine waits for it exclusively and
//     exits when it gets it, which is when the last user has closed or been killed.
//
// So no command owns the engine, none cuts off another's query by exiting, and
// an engine never outlives its users.
package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/filelock"
)

const (
	database       = "kubetoll"
	pollInterval   = 3 * time.Millisecond
	watchInterval  = 250 * time.Millisecond
	maxRestartWait = 10 * time.Second
	stopTimeout    = 30 * time.Second
)

// Options says where the engine keeps its data and where its library comes from.
type Options struct {
	// Dir is the data folder. The engine keeps to its subfolder "engine".
	Dir string
	// Library names libchdb.so or its npm archive. If empty, the copy in
	// CacheDir is used, and fetched when missing.
	Library string
	// CacheDir defaults to "kubetoll" in the user's cache folder.
	CacheDir string
	// Progress is told of a download; a terminal gets a bar. It may be nil.
	Progress io.Writer
	// Log is told of restarts. It may be nil.
	Log *slog.Logger
	// Supervise restarts an engine that died, at the same address.
	Supervise bool
	// Temporary makes the engine delete Dir when its last user is gone.
	Temporary bool
	// Server makes the engine stand in for a ClickHouse server, in tests.
	Server *Server
}

// Server fixes what the engine otherwise chooses, and opens the native
// protocol, on which one failed login aborts the engine.
type Server struct {
	HTTPPort, NativePort int
	Password             string
	// Config holds more elements for ClickHouse's configuration, such as <remote_servers>.
	Config string
}

// Engine is one user's claim on the running engine.
type Engine struct {
	options  Options
	folder   folder
	endpoint endpoint
	lease    *filelock.Lock

	stopSupervisor context.CancelFunc
	supervisor     sync.WaitGroup
	closeOnce      sync.Once
}

// Start attaches to the engine of options.Dir, starting it if none runs, and
// returns when it answers queries. The program's main must call RunChild when IsChild says so.
func Start(ctx context.Context, options Options) (*Engine, error) {
	if options.Log == nil {
		options.Log = slog.New(slog.DiscardHandler)
	}
	folder, err := openFolder(options.Dir)
	if err != nil {
		return nil, fmt.Errorf("data folder: %w", err)
	}
	lease, err := filelock.Acquire(ctx, folder.usersLock(), filelock.Shared)
	if err != nil {
		return nil, fmt.Errorf("data folder: %w", err)
	}
	e := &Engine{options: options, folder: folder, lease: lease, stopSupervisor: func() {}}
	if e.endpoint, err = e.attachOrLaunch(ctx); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	if options.Supervise {
		// The engine must outlast a cancelled ctx: the last flush of a graceful stop needs it.
		ctx, e.stopSupervisor = context.WithCancel(context.WithoutCancel(ctx))
		e.supervisor.Go(func() { e.supervise(ctx) })
	}
	return e, nil
}

// DSN is the engine's HTTP address for clickhouse-go, with credentials. The
// database that it names may not exist yet.
func (e *Engine) DSN() string { return e.endpoint.url(database).String() }

// Close gives up the claim. If it was the last, Close waits until the engine
// has exited, so that the folder can be moved or deleted.
func (e *Engine) Close() (err error) {
	e.closeOnce.Do(func() {
		e.stopSupervisor()
		e.supervisor.Wait()
		e.lease.Release()
		err = e.folder.awaitExitIfUnused()
	})
	return err
}

// PID returns the process ID of the engine that runs, or last ran, on a data folder.
func PID(dir string) (int, error) {
	saved, err := folderIn(dir).readEndpoint()
	return saved.PID, err
}

// AwaitExit waits until the engine of a data folder has exited, unless it still has users.
func AwaitExit(dir string) error { return folderIn(dir).awaitExitIfUnused() }

func (e *Engine) supervise(ctx context.Context) {
	for wait := watchInterval; sleep(ctx, wait) == nil; {
		if running, _ := e.folder.running(); running {
			continue
		}
		e.options.Log.Warn("the embedded ClickHouse engine stopped; restarting it", "log", e.folder.log()+".1")
		if _, err := e.attachOrLaunch(ctx); err != nil && ctx.Err() == nil {
			wait = min(2*wait, maxRestartWait)
			e.options.Log.Error("the embedded ClickHouse engine did not restart", "error", err, "retry_in", wait)
			continue
		}
		wait = watchInterval
	}
}

func (f folder) running() (bool, error) {
	free, err := filelock.Available(f.runningLock(), filelock.Exclusive)
	return !free && err == nil, err
}

// inUse tells users, who share the lock, from an exiting engine, which holds it exclusively.
func (f folder) inUse() (bool, error) {
	if free, err := filelock.Available(f.usersLock(), filelock.Exclusive); free || err != nil {
		return false, err
	}
	return filelock.Available(f.usersLock(), filelock.Shared)
}

func (f folder) awaitExitIfUnused() error {
	for deadline := time.Now().Add(stopTimeout); time.Now().Before(deadline); time.Sleep(pollInterval) {
		running, err := f.running()
		used := false
		if running {
			used, err = f.inUse()
		}
		switch {
		case errors.Is(err, os.ErrNotExist): // the folder was deleted
			return nil
		case err != nil, used, !running:
			return err
		}
	}
	return fmt.Errorf("the embedded ClickHouse engine in %s did not stop within %s", f, stopTimeout)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
