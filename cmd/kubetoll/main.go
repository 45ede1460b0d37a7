// Command kubetoll bills a Kubernetes control plane to those who load it.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/kubetoll/kubetoll/internal/faces/terminal"
	"github.com/kubetoll/kubetoll/internal/ground/engine"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

func main() { os.Exit(run()) }

func run() int {
	if engine.IsChild(os.Args) {
		if err := engine.RunChild(os.Args); err != nil {
			fmt.Fprintln(os.Stderr, "kubetoll engine:", err)
			return exitFailure
		}
		return 0
	}
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		paceCollector()
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends the process without waiting for the graceful stop.
	context.AfterFunc(ctx, stop)

	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, out: terminal.Printer{Out: os.Stdout, Err: os.Stderr, Zone: time.UTC}, getenv: os.Getenv}
	command, err := newRootCommand(a).ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	fmt.Fprintln(a.stderr, "kubetoll:", terminal.PrintableLines(err.Error()))
	if _, wrongUsage := errors.AsType[model.Mistake](err); wrongUsage || !a.started {
		fmt.Fprintf(a.stderr, "Run '%s --help' for usage.\n", command.CommandPath())
		return exitUsage
	}
	return exitFailure
}
