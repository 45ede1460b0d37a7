package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/query"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
	"github.com/kubetoll/kubetoll/internal/services/intake"
)

type importCommand struct {
	*app
	cluster     string
	evidence    intake.Evidence
	prometheus  query.Period
	inventoryAt string

	follow           bool
	to, positionFile string
}

func newImportCommand(a *app) *cobra.Command {
	c := importCommand{app: a}
	command := &cobra.Command{
		Use:     "import [flags] PATH...",
		GroupID: collectGroup,
		Short:   "Read audit logs from files, folders or standard input",
		Long: `Read audit logs as an apiserver, EKS, AKS, GKE, OpenShift or a log shipper wrote them,
plain or packed with gzip, zstd, bzip2, tar or zip. The format is told by content.
The output of kubectl get -o json is taken as an inventory of the objects that the logs do not show.

A request is charged once, however often it is imported. When the command returns,
reports include the data.`,
		Example: `  kubetoll import /var/log/kubernetes/audit/
  kubetoll import --cluster prod --metrics scrapes/ audit.log.gz
  kubectl get namespaces,all,configmaps,secrets -A -o json | kubetoll import - audit.log
  gcloud logging read 'protoPayload.serviceName="k8s.io"' --format=json | kubetoll import -
  kubetoll import --follow --to webhook.kubeconfig /var/log/kubernetes/audit.log`,
		RunE: c.run,
	}
	flags := command.Flags()
	flags.StringVar(&c.cluster, "cluster", "", "`name` of the cluster that the logs are from (default: the one that each entry names, else the only one configured, or default)")
	flags.BoolVar(&c.follow, "follow", false, "keep reading each log as it grows and rotates, and resume after a restart")
	flags.StringVar(&c.to, "to", "", "with --follow, send to the receiver in this `kubeconfig` from webhook-config, and use no store")
	flags.StringVar(&c.positionFile, "position-file", "", "with --follow, the `file` that remembers what has been delivered (default: in the data folder)")
	flags.StringVar(&c.inventoryAt, "inventory-at", "", "`time` at which the dumps of kubectl get were taken (default: the start of the logs)")
	flags.StringArrayVar(&c.evidence.Metrics, "metrics", nil, "`folder` of /metrics scrapes, each named by its UTC time; a subfolder for each replica")
	flags.StringArrayVar(&c.evidence.Traces, "traces", nil, "`file` or folder of the apiserver's OTLP trace exports")
	flags.StringVar(&c.evidence.Prometheus.URL, "prometheus", "", "`URL` of a Prometheus to read the control plane's metrics from")
	flags.StringVar(&c.evidence.Prometheus.Selector, "prometheus-selector", "", "label `matchers` that pick this cluster, such as 'cluster=\"prod\"'")
	flags.StringVar(&c.prometheus.From, "prometheus-from", "", "first `time` to read (default: that of the logs, or an hour before the last)")
	flags.StringVar(&c.prometheus.To, "prometheus-to", "", "last `time` to read (default: that of the logs, or now)")
	flags.StringVar(&c.evidence.Prometheus.TokenFile, "prometheus-token-file", "", "`file` of a bearer token for Prometheus")
	flags.StringVar(&c.evidence.Prometheus.CAFile, "prometheus-ca", "", "`file` of the authority of Prometheus's certificate")
	return command
}

func (c *importCommand) run(command *cobra.Command, paths []string) error {
	ctx := command.Context()
	if len(paths) == 0 && !c.evidence.Given() {
		return model.Mistakef("name a file or folder to import, or - for standard input")
	}
	if c.cluster != "" {
		if err := model.CheckClusterName(c.cluster); err != nil {
			return model.Mistakef("--cluster: %v", err)
		}
	}
	if c.follow && c.inventoryAt != "" {
		return model.Mistakef("--follow reads only logs: import the dumps apart")
	} else if c.follow {
		return c.runFollow(ctx, paths)
	} else if c.to != "" || c.positionFile != "" {
		return model.Mistakef("--to and --position-file need --follow")
	}
	if err := cmp.Or(c.readBackfillPeriod(time.UTC), c.evidence.Check()); err != nil {
		return err
	}
	inputs, err := intake.OpenInputs(paths, c.stdin)
	if err != nil {
		return err
	}
	defer inputs.Close()
	if err := c.checkDumps(inputs); err != nil {
		return err
	}
	return c.withServices(ctx, openMode{saveConfig: true}, func(svc *services.Set) error {
		if err := c.readBackfillPeriod(c.out.Zone); err != nil {
			return err
		}
		// Entries that name their own clusters are claimed only once they are stored.
		usual, _ := svc.Config.Get().DefaultCluster()
		defer svc.Usage.Claim(ctx, cmp.Or(c.cluster, usual))()
		imported, err := c.importLogs(ctx, svc, inputs)
		if err != nil {
			return err
		}
		// What was read counts even if something else failed.
		var failure error
		clusters, explicit := intake.ClustersOf(imported.Clusters), c.cluster != ""
		if inputs.HoldsDumps() || c.inventoryAt != "" || c.evidence.Given() || len(clusters) == 0 {
			if failure = c.chooseOneOf(svc, clusters); failure == nil {
				failure = errors.Join(c.importDumps(ctx, svc, inputs, imported.Period),
					svc.Writer.ImportEvidence(ctx, c.cluster, c.evidence, imported.Period, c.out))
				if len(clusters) == 0 {
					clusters = []string{c.cluster}
				}
			} else if len(clusters) == 0 {
				return failure
			}
		}
		c.warnOfUnconfigured(svc, clusters...)
		if err := svc.Usage.Settle(ctx, clusters...); err != nil {
			return errors.Join(failure, err)
		}
		failure = errors.Join(failure, svc.Usage.RollUp(ctx))
		if len(paths) > 0 && !inputs.OnlyDumps(&imported) {
			stored := make([]int64, len(clusters))
			for i, cluster := range clusters {
				stored[i], err = svc.Store.LoggedRequests(ctx, cluster, imported.Period)
				failure = errors.Join(failure, err)
			}
			failure = errors.Join(c.out.Imported(&imported, clusters, stored, explicit), failure)
		}
		return failure
	})
}

// chooseOneOf finds the cluster of what cannot name its own, given those that the logs went to.
func (c *importCommand) chooseOneOf(svc *services.Set, logged []string) (err error) {
	switch {
	case c.cluster != "":
	case len(logged) == 0:
		c.cluster, err = svc.Config.Get().DefaultCluster()
	case len(logged) == 1:
		c.cluster = logged[0]
	default:
		err = model.Mistakef("the logs are from several clusters: import each one's dumps, metrics and traces apart, with --cluster")
	}
	return err
}

func (a *app) warnOfUnconfigured(svc *services.Set, clusters ...string) {
	for _, cluster := range clusters {
		if config := svc.Config.Get(); !config.Knows(cluster) && len(config.Clusters) > 0 {
			a.out.Warnf("the cluster %s is not in the configuration, so it has no bill", cluster)
		}
	}
}

func (c *importCommand) importLogs(ctx context.Context, svc *services.Set, inputs *intake.Inputs) (intake.Imported, error) {
	var total int64
	for _, source := range inputs.Logs {
		if total += source.Size; source.Size < 0 {
			total = -1
			break
		}
	}
	add, finish := c.out.Progress("Reading", total, true)
	defer finish()
	imported, err := svc.Writer.ImportInputs(ctx, c.cluster, inputs, add)
	if err != nil {
		return imported, fmt.Errorf("the import stopped, and can safely be run again: %w", err)
	}
	return imported, nil
}

func (c *importCommand) readBackfillPeriod(zone *time.Location) error {
	from, fromErr := query.Bound("--prometheus-from", c.prometheus.From, zone)
	to, toErr := query.Bound("--prometheus-to", c.prometheus.To, zone)
	c.evidence.Prometheus.Period = model.Interval{From: from, To: to}
	return cmp.Or(fromErr, toErr)
}
