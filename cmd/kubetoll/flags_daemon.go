package main

import (
	"context"
	"errors"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubetoll/kubetoll/internal/daemon"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
)

// daemonFlags are those of serve, receive and work.
type daemonFlags struct {
	options     daemon.Options
	kafka       kafkaFlags
	credentials credentialsFlag
	partitions  int
	spoolDir    spoolFlag
	spoolSize   string
}

func newDaemon(a *app, command *cobra.Command) *daemonFlags {
	d, flags := &daemonFlags{}, command.Flags()
	d.kafka.register(flags)
	d.credentials.register(flags)
	flags.IntVar(&d.partitions, "partitions", 12, "partitions of the topic, if it has to be created")
	flags.StringVar(&d.options.StatusListen, "status-listen", "", "`address` for /healthz, /readyz and /metrics over plain HTTP")
	flags.DurationVar(&d.options.FlushInterval, "flush-interval", time.Second, "how long to gather requests for one write to the store")
	command.Args = cobra.NoArgs
	command.RunE = func(command *cobra.Command, _ []string) error { return d.run(command.Context(), a) }
	return d
}

func (d *daemonFlags) addReceiver(flags *pflag.FlagSet) {
	r := &daemon.ReceiverOptions{}
	d.options.Receiver = r
	flags.StringVar(&r.Listen, "listen", ":8443", "`address` of the HTTPS webhook")
	flags.StringVar(&r.OTLP, "otlp", "", "`address` for the apiserver's traces, by gRPC and HTTP, such as :4317 (default: closed)")
	d.spoolDir.register(flags)
	flags.StringVar(&d.spoolSize, "spool-size", "1GiB", "the spool's greatest `size`; 0 switches it off")
	addCertificateFlags(flags, &r.Certificate)
	flags.StringVar(&r.ClientCA, "client-ca", "", "`file` of the authorities whose certificates stand in for the token of the cluster that they name")
	flags.BoolVar(&r.RequireCertificate, "require-client-cert", false, "refuse posts without a certificate from --client-ca, even with a token")
}

func (d *daemonFlags) addWorker(flags *pflag.FlagSet) {
	w := &daemon.WorkerOptions{}
	d.options.Worker = w
	addGroupFlag(flags, &w.Group)
	flags.StringVar(&w.Cluster, "cluster", "", "`name` of the cluster whose events another program writes to the topic (default: the one that each entry names)")
	flags.DurationVar(&w.SessionTimeout, "kafka-session-timeout", 10*time.Second, "how long a worker that died keeps its partitions")
	flags.BoolVar(&w.Recompute, "recompute", true, "keep usage up to date; the processes that do divide the clusters between them")
	flags.DurationVar(&w.ScrapeInterval, "scrape-interval", 15*time.Second, "how often to scrape the configured clusters; 0 reads nothing from them")
	flags.DurationVar(&w.PullInterval, "pull-interval", time.Minute, "how often to poll the configured log groups and buckets; 0 reads no source")
	flags.BoolVar(&w.MonthEnd, "month-end", true, "close, export and seal months as the finance section says; with many workers, one needs to")
	flags.BoolVar(&w.Notify, "notify", true, "record findings and send notifications; the processes that do leave it to one of them")
	addConsoleFlags(flags, &w.Console, "")
}

// run checks every flag before anything starts.
func (d *daemonFlags) run(ctx context.Context, a *app) (err error) {
	o := d.options
	switch {
	case len(d.kafka.brokers) == 0 && (o.Worker == nil || o.Receiver == nil && !a.givesSources()):
		return model.Mistakef("give --kafka, or run serve, which needs none")
	case d.partitions < 1:
		return model.Mistakef("--partitions must be at least 1")
	case o.FlushInterval < time.Millisecond || o.FlushInterval > time.Minute:
		return model.Mistakef("--flush-interval must lie between 1ms and 1m")
	}
	if err := errors.Join(d.completeReceiver(a), d.completeWorker(a)); err != nil {
		return err
	}
	if o.Credentials, err = d.credentials.resolve(a); err != nil {
		return err
	}
	if o.Receiver == nil && o.Worker.Cluster != "" {
		d.partitions = 0 // the topic is another program's
	}
	if o.Topic, err = d.kafka.open(d.partitions); err != nil {
		return err
	} else if o.Topic != nil {
		defer o.Topic.Close()
	}
	o.Log = a.log
	return daemon.Run(ctx, o)
}

func (d *daemonFlags) completeReceiver(a *app) error {
	r := d.options.Receiver
	if r == nil {
		return nil
	}
	size, err := humanize.ParseBytes(d.spoolSize)
	switch r.SpoolBytes = int64(size); {
	case err != nil || r.SpoolBytes < 0:
		return model.Mistakef("--spool-size %q: give a size such as 512MiB or 10GB", d.spoolSize)
	case r.RequireCertificate && r.ClientCA == "":
		return model.Mistakef("--require-client-cert needs --client-ca")
	case r.SpoolBytes > 0:
		r.SpoolDir, err = d.spoolDir.resolve(a)
	}
	return errors.Join(err, checkPair(r.Certificate, "--tls-cert", "--tls-key"))
}

func (d *daemonFlags) completeWorker(a *app) error {
	w := d.options.Worker
	if w == nil {
		return nil
	}
	switch err := model.CheckClusterName(w.Cluster); {
	case w.Cluster != "" && err != nil:
		return model.Mistakef("%w", err)
	case w.Group == "" || w.SessionTimeout < time.Second:
		return model.Mistakef("--group must not be empty, and --kafka-session-timeout must be at least 1s")
	case w.ScrapeInterval != 0 && (w.ScrapeInterval < 100*time.Millisecond || w.ScrapeInterval > time.Minute):
		return model.Mistakef("--scrape-interval must lie between 100ms and 1m, or be 0")
	case w.PullInterval != 0 && (w.PullInterval < 100*time.Millisecond || w.PullInterval > 10*time.Minute):
		return model.Mistakef("--pull-interval must lie between 100ms and 10m, or be 0")
	}
	w.Embedded, w.Getenv = a.clickhouse == "", a.getenv
	w.WithServices = func(ctx context.Context, use func(*services.Set) error) error {
		return a.withServices(ctx, openMode{saveConfig: true, supervise: true}, use)
	}
	_, err := a.givenConfig()
	return errors.Join(err, checkDSN(a.clickhouse), checkConsoleFlags(w.Console))
}
