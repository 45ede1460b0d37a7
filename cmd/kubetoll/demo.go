package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/daemon"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
)

const (
	demoCluster = "demo"
	demoBill    = "1873.20"
	demoRows    = 7
	demoCalls   = 5
)

func newDemoCommand(a *app) *cobra.Command {
	var console string
	command := &cobra.Command{
		Use:     "demo",
		GroupID: inspectGroup,
		Short:   "Split a bill over a bundled recording of a real cluster",
		Long: `Import four minutes of a real control plane's audit log and metrics into a scratch folder,
and show who would pay what of a bill. Your own store is left alone.`,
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
	command.Flags().StringVar(&console, "console", "", "then serve the web console at this `address`")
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
	return a.withServices(ctx, openMode{scratch: true}, func(svc *services.Set) error {
		bill, err := svc.Config.Get().Currency.Parse(demoBill)
		if err != nil {
			return err
		}
		if err := svc.Writer.ImportDemo(ctx, demoCluster); err != nil {
			return err
		}
		if err := svc.Usage.Settle(ctx); err != nil {
			return err
		}
		fmt.Fprintf(a.stdout, "Four minutes of a real Kubernetes control plane, and a bill of %s to split.\n\n", demoBill)
		if err := a.printDemo(ctx, svc, &bill); err != nil {
			return err
		}
		if opened == nil {
			fmt.Fprint(a.stdout, `
Next:
  kubetoll demo --console         explore this in a browser
  kubetoll import audit.log       read a log of your own
  kubetoll webhook-config --help  connect a cluster
`)
			return nil
		}
		return opened.ServeDemo(ctx, svc, &bill, func(link string) {
			fmt.Fprintf(a.stdout, "\nOpen the console, and press Ctrl-C here when you are done:\n\n  %s\n", link)
		})
	})
}

// printDemo shows who pays, and then the calls that cost most.
func (a *app) printDemo(ctx context.Context, svc *services.Set, bill *model.Money) error {
	asked := model.ReportQuery{By: []model.Dimension{model.DimNamespace}, Bill: bill, Gaps: true}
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
	return a.out.TopRows("The costliest calls", &report, demoCalls)
}
