package main

import (
	"crypto/tls"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubetoll/kubetoll/ingest/kafka"
	"github.com/kubetoll/kubetoll/internal/ground/credentials"
	"github.com/kubetoll/kubetoll/internal/ground/plaintext"
	"github.com/kubetoll/kubetoll/internal/model"
)

// kafkaFlags say how to reach the topic.
type kafkaFlags struct {
	brokers                                 []string
	topic                                   string
	tls                                     bool
	ca                                      string
	pair                                    credentials.KeyPair
	mechanism, user, password, passwordFile string
}

func (k *kafkaFlags) register(flags *pflag.FlagSet) {
	flags.StringSliceVar(&k.brokers, "kafka", nil, "Kafka `brokers`, as host:port,host:port")
	flags.StringVar(&k.topic, "topic", "kubetoll", "Kafka `topic`")
	flags.BoolVar(&k.tls, "kafka-tls", false, "reach Kafka over TLS; --kafka-ca and --kafka-cert imply it")
	flags.StringVar(&k.ca, "kafka-ca", "", "`file` of the brokers' authorities (default: the system's)")
	flags.StringVar(&k.pair.Cert, "kafka-cert", "", "`file` of a client certificate for Kafka")
	flags.StringVar(&k.pair.Key, "kafka-key", "", "`file` of the key of --kafka-cert")
	flags.StringVar(&k.mechanism, "kafka-sasl", "", "SASL `mechanism`: plain, scram-sha-256, scram-sha-512, azure for Entra ID, or aws for MSK's IAM")
	flags.StringVar(&k.user, "kafka-user", "", "SASL user `name`")
	flags.StringVar(&k.password, "kafka-password", "", "SASL `password`; better set as KUBETOLL_KAFKA_PASSWORD")
	flags.StringVar(&k.passwordFile, "kafka-password-file", "", "`file` that holds the SASL password")
}

func addGroupFlag(flags *pflag.FlagSet, group *string) {
	flags.StringVar(group, "group", "kubetoll", "`name` of the workers' consumer group")
}

// open returns nil without --kafka. It creates a missing topic only if partitions is above zero.
func (k *kafkaFlags) open(partitions int) (*kafka.Topic, error) {
	if len(k.brokers) == 0 {
		return nil, nil
	}
	options := kafka.Options{Topic: k.topic, Partitions: partitions, Mechanism: k.mechanism, User: k.user, Password: k.password}
	for _, broker := range k.brokers {
		options.Brokers = append(options.Brokers, strings.TrimSpace(broker))
	}
	if k.passwordFile != "" {
		content, err := plaintext.ReadFile(k.passwordFile, 1)
		if err != nil {
			return nil, fmt.Errorf("--kafka-password-file: %w", err)
		}
		options.Password = strings.TrimRight(string(content), "\r\n")
	}
	var err error
	if options.TLS, err = k.tlsConfig(); err != nil {
		return nil, err
	}
	topic, err := kafka.Open(options)
	if err != nil {
		return nil, model.Mistakef("%w", err)
	}
	return topic, nil
}

func (k *kafkaFlags) tlsConfig() (config *tls.Config, err error) {
	if err := checkPair(k.pair, "--kafka-cert", "--kafka-key"); err != nil {
		return nil, err
	}
	if !k.tls && k.ca == "" && k.pair.Cert == "" {
		return nil, nil
	}
	if config, err = credentials.ClientTLS(k.ca, k.pair); err != nil {
		err = fmt.Errorf("--kafka-ca, --kafka-cert or --kafka-key: %w", err)
	}
	return config, err
}
