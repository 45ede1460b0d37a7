package main

import (
	"github.com/spf13/cobra"
)

func newServeCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "serve",
		GroupID: collectGroup,
		Short:   "Receive audit events, store them and keep the bill up to date",
		Long: `Run every role in one process. The webhook is POST /audit/{cluster}, over HTTPS, with a
token from webhook-config. A post is acknowledged once it is on disk: in Kafka if
--kafka is given and can be reached, else in the spool. The configuration's sources are read too.`,
		Example: `  kubetoll webhook-config --cluster prod --url https://kubetoll.example.com:8443 --out prod
  kubetoll serve
  kubetoll serve --kafka kafka:9092 --clickhouse clickhouse://clickhouse:9000/kubetoll`,
	}
	d := newDaemon(a, command)
	d.addReceiver(command.Flags())
	d.addWorker(command.Flags())
	return command
}

func newReceiveCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "receive",
		GroupID: collectGroup,
		Short:   "Receive audit events and pass them to Kafka",
		Long: `Run the webhook alone. It needs no store, only the credentials folder, which may be
read-only. While Kafka is down it acknowledges into the spool.`,
		Example: "  kubetoll receive --kafka kafka:9092 --credentials /etc/kubetoll/credentials",
	}
	d := newDaemon(a, command)
	d.addReceiver(command.Flags())
	return command
}

func newWorkCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "work",
		GroupID: collectGroup,
		Short:   "Store what Kafka holds and keep the bill up to date",
		Long: `Read a topic into the store. Workers in one group share its partitions, and commit an
offset only once its records are stored. Workers also read the configuration's sources,
and need no --kafka if --config has any.`,
		Example: `  kubetoll work --kafka kafka:9092 --clickhouse clickhouse://clickhouse:9000/kubetoll

  # A topic that a log shipper or Azure Event Hubs fills
  kubetoll work --kafka kafka:9092 --topic kube-audit --cluster prod`,
	}
	d := newDaemon(a, command)
	d.addWorker(command.Flags())
	return command
}
