package engine

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"text/template"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/filelock"
)

//go:embed config.xml
var configTemplate string

const (
	startTimeout = 5 * time.Minute
	// launchAttempts allows for a port taken at the last moment, and for a
	// killed engine whose files the kernel has not all closed yet.
	launchAttempts = 3
	relaunchWait   = 100 * time.Millisecond
)

var errExited = errors.New("the embedded ClickHouse engine stopped while starting")

// attachOrLaunch returns the endpoint of an engine that answers.
func (e *Engine) attachOrLaunch(ctx context.Context) (endpoint, error) {
	library, failures := "", 0
	for deadline := time.Now().Add(startTimeout); time.Now().Before(deadline); {
		lock, err := filelock.Try(e.folder.runningLock(), filelock.Exclusive)
		switch {
		case err != nil:
			return endpoint{}, fmt.Errorf("data folder: %w", err)
		case lock == nil:
			if saved, err := e.folder.readEndpoint(); err == nil && saved.answers(ctx) {
				return saved, nil
			}
			err = sleep(ctx, pollInterval)
		case library == "":
			// A download may take minutes, during which others must not wait for this engine.
			lock.Release()
			library, err = e.options.source().Ensure(ctx)
			deadline = time.Now().Add(startTimeout)
		default:
			var launched endpoint
			launched, err = e.launch(ctx, library, lock)
			if failures++; !errors.Is(err, errExited) || failures == launchAttempts {
				return launched, err
			}
			err = sleep(ctx, relaunchWait)
		}
		if err != nil {
			return endpoint{}, err
		}
	}
	return endpoint{}, e.folder.silent()
}

func (f folder) silent() error {
	return fmt.Errorf("an embedded ClickHouse engine holds %s but gave no answer in %s; "+
		"if it runs in another container or on another host, run this command there; its log is %s", f, startTimeout, f.log())
}

// launch starts an engine, hands it the running lock and waits until it answers.
func (e *Engine) launch(ctx context.Context, library string, running *filelock.Lock) (endpoint, error) {
	next, child, err := e.spawn(library, running)
	_ = running.File().Close()
	if err != nil {
		return endpoint{}, fmt.Errorf("starting the embedded ClickHouse engine: %w", err)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		_ = child.Wait()
		stop(fmt.Errorf("%w (%s): %s\nIts log is %s", errExited, child.ProcessState, e.folder.lastWords(), e.folder.log()))
	}()
	timeout := time.AfterFunc(startTimeout, func() { stop(e.folder.silent()) })
	defer timeout.Stop()

	next.PID = child.Process.Pid
	if err := e.folder.writeEndpoint(next); err != nil {
		return endpoint{}, fmt.Errorf("data folder: %w", err)
	}
	for !next.answers(ctx) {
		if err := sleep(ctx, pollInterval); err != nil {
			return endpoint{}, err
		}
	}
	return next, nil
}

func (e *Engine) spawn(library string, running *filelock.Lock) (endpoint, *exec.Cmd, error) {
	e.folder.tendReserve()
	next, err := e.nextEndpoint()
	if err != nil {
		return endpoint{}, nil, err
	}
	if err := e.writeConfig(next); err != nil {
		return endpoint{}, nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return endpoint{}, nil, err
	}
	log, err := e.folder.openLog()
	if err != nil {
		return endpoint{}, nil, err
	}
	defer log.Close()

	spec := childSpec{Library: library, Folder: e.folder, HTTPPort: next.Port, Temporary: e.options.Temporary}
	if e.options.Server != nil {
		spec.NativePort = e.options.Server.NativePort
	}
	child := exec.Command(self, spec.args()...)
	child.Dir, child.Stdout, child.Stderr = string(e.folder), log, log
	// ClickHouse reads variables such as CLICKHOUSE_USER, which may be set for some server.
	child.Env = []string{"TZ=UTC", "HOME=" + string(e.folder)}
	child.ExtraFiles = []*os.File{running.File()}
	// In a session of its own, the engine is spared the Ctrl-C meant for one of its users.
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return next, child, child.Start()
}

func (e *Engine) writeConfig(p endpoint) error {
	values := struct{ Self, User, PasswordHash, Launch, Extra string }{
		Self: e.folder.config(), User: User, Launch: p.Launch,
		PasswordHash: fmt.Sprintf("%x", sha256.Sum256([]byte(p.Password))),
	}
	if e.options.Server != nil {
		values.Extra = e.options.Server.Config
	}
	var text strings.Builder
	if err := template.Must(template.New("config").Parse(configTemplate)).Execute(&text, values); err != nil {
		return err
	}
	return overwrite(e.folder.config(), []byte(text.String()))
}
