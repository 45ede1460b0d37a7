package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/ingest/kafka"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
	"github.com/kubetoll/kubetoll/internal/services/doctor"
)

func newDoctorCommand(a *app) *cobra.Command {
	var (
		installation doctor.Installation
		folder       credentialsFlag
		spool        spoolFlag
		topic        kafkaFlags
	)
	command := &cobra.Command{
		Use:     "doctor",
		GroupID: operateGroup,
		Short:   "Check the installation and the data, and say what to do",
		Long: `Check the configuration, certificate, tokens, spool, Kafka and ClickHouse, and for each cluster
its metrics, lag, coverage, bill and owners, and the operators that belong under shared or proxies.

Give it the flags that serve, receive or work run with. It exits 1 if a check fails; warnings leave it 0.`,
		Example: `  kubetoll doctor --config kubetoll.yaml
  kubetoll doctor --kafka kafka-0:9092 --clickhouse clickhouse://clickhouse:9000/kubetoll --format json`,
		Args: cobra.NoArgs,
	}
	flags := command.Flags()
	folder.register(flags)
	addCertificateFlags(flags, &installation.Certificate)
	spool.register(flags)
	topic.register(flags)
	addGroupFlag(flags, &installation.Group)
	format := addChoice(command, "format", "how to print", "table", "json")
	command.RunE = func(command *cobra.Command, _ []string) error {
		installation.ConfigFile, installation.Embedded, installation.Topic = a.configFile, a.clickhouse == "", topic.topic
		installation.Credentials = func() (string, error) {
			dir, err := folder.resolve(a)
			return dir, errors.Join(err, checkPair(installation.Certificate, "--tls-cert", "--tls-key"))
		}
		installation.Spool = func() (string, error) { return spool.resolve(a) }
		installation.OpenTopic = func() (*kafka.Topic, error) { return topic.open(0) }
		installation.WithStore = func(configFile string, use func(doctor.Store) error) error {
			a.configFile = configFile
			return a.withServices(command.Context(), openMode{}, func(svc *services.Set) error {
				return use(doctor.Store{Tables: svc.Store, Config: svc.Config, Queues: svc.Queues, Diagnose: svc.Diagnose})
			})
		}
		checks := installation.Check(command.Context())
		if err := command.Context().Err(); err != nil {
			return err
		}
		if err := a.out.Checks(checks, format.value); err != nil {
			return err
		}
		if failed := slices.DeleteFunc(checks, func(check model.Check) bool { return check.Level != model.CheckFail }); len(failed) > 0 {
			return fmt.Errorf("%s failed", english.Plural(len(failed), "check", ""))
		}
		return nil
	}
	return command
}
