package main

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/daemon"
	"github.com/kubetoll/kubetoll/internal/demo"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
)

const (
	demoRows  = 7
	demoCalls = 5
)

func newDemoCommand(a *app) *cobra.Command {
	var console string
	command := &cobra.Command{
		Use:     "demo",
		GroupID: inspectGroup,
		Short:   "Split a bill over a bundled recording of a real cluster",
		Long: `Import four minutes of a real control plane's audit log and metrics into a scratch folder,
and show who would pay what of a bill. Your own store is left alone.

With --console, the recording is played over three months, and given teams and budgets.`,
		Example: "  kubetoll demo\n  kubetoll demo --console",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			// A flag whose value is optional takes it only after "=".
			if len(args) > 0 && console == "" {
				return model.Mistakef("demo takes no arguments; to read a log of your own, use import")
			} else if len(args) > 0 {
				console = args[0]
			}
			return a.runDemo(command.Context(), console)
		},
	}
	command.Flags().StringVar(&console, "console", "", "serve the web console at this `address`")
	command.Flags().Lookup("console").NoOptDefVal = "127.0.0.1:8080"
	return command
}

func (a *app) runDemo(ctx context.Context, console string) (err error) {
	if a.data, err = os.MkdirTemp("", "kubetoll-demo-"); err != nil {
		return err
	}
	// The engine deletes the folder when it stops, but may never have started.
	defer os.RemoveAll(a.data)
	a.clickhouse = ""
	var opened *daemon.Console
	if console != "" {
		if opened, err = daemon.OpenConsole(daemon.ConsoleOptions{Address: console}, "", a.log); err != nil {
			return err
		}
	}
	// The recording is read while the engine starts.
	read := sync.OnceValues(func() (*demo.Recording, error) { return demo.Read(ctx) })
	go func() { _, _ = read() }()
	return a.withServices(ctx, openMode{scratch: true}, func(svc *services.Set) error {
		recording, err := read()
		if err != nil {
			return err
		}
		if opened == nil {
			return a.printDemo(ctx, svc, recording)
		}
		return a.serveDemo(ctx, svc, recording, opened)
	})
}

// serveDemo prints the link first, so that the months are made while a browser opens.
func (a *app) serveDemo(ctx context.Context, svc *services.Set, recording *demo.Recording, console *daemon.Console) error {
	var review sync.WaitGroup
	defer review.Wait()
	return console.ServeDemo(ctx, svc, demo.Label, func(link string) error {
		fmt.Fprintf(a.stdout, "%s\n\nOpen the console, and press Ctrl-C here when you are done:\n\n  %s\n", demo.Label, link)
		now := model.MicrosOf(time.Now())
		if err := demo.Months(ctx, svc, recording, now); err != nil {
			return err
		}
		review.Go(func() {
			if err := demo.Review(ctx, svc, now); err != nil && ctx.Err() == nil {
				a.log.Warn("the demo has no history of findings", "error", err)
			}
		})
		return nil
	})
}

// printDemo shows who pays, and then the calls that cost most.
func (a *app) printDemo(ctx context.Context, svc *services.Set, recording *demo.Recording) error {
	bill, err := svc.Config.Get().Currency.Parse(demo.Bill)
	if err == nil {
		err = svc.Writer.Write(ctx, recording.Batch)
	}
	if err == nil {
		err = svc.Usage.Settle(ctx)
	}
	if err != nil {
		return err
	}
	fmt.Fprintf(a.stdout, "Four minutes of a real Kubernetes control plane, and a bill of %s to split.\n\n", demo.Bill)
	asked := model.ReportQuery{By: []model.Dimension{model.DimNamespace}, Bill: &bill, Gaps: true}
	report, err := svc.Reports.Answer(ctx, asked)
	if err == nil {
		err = a.out.Report(&report, "table", demoRows)
	}
	if err != nil {
		return err
	}
	asked.By = append(asked.By, model.DimComponent, model.DimVerb, model.DimResource)
	if report, err = svc.Reports.Report(ctx, asked); err != nil {
		return err
	}
	defer fmt.Fprint(a.stdout, `
Next:
  kubetoll demo --console         explore this in a browser, with teams, budgets and a closed month
  kubetoll import audit.log       read a log of your own
  kubetoll webhook-config --help  connect a cluster
`)
	return a.out.TopRows("The costliest calls", &report, demoCalls)
}
