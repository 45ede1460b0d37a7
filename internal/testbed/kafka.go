package testbed

import (
	"crypto/rand"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

const kafkaVersion = "4.1.1"

// KafkaOptions changes a broker from the plain default.
type KafkaOptions struct {
	// Addr is where the plain listener binds. The default is a free port.
	Addr string
	// Advertise is the address that clients of the plain listener are sent to, such as a proxy's.
	Advertise string
	// Secure adds the TLS and SASL listeners.
	Secure bool
	// Properties are more lines for server.properties. They win over the test bed's.
	Properties []string
}

// Broker is one Apache Kafka node, both broker and controller.
type Broker struct {
	// Addr is the plain listener.
	Addr string

	// With KafkaOptions.Secure: TLSAddr speaks TLS, and checks a client certificate if one is given.
	// SASLAddr speaks TLS and wants User and Password, by PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512, or else an unsigned JWT.
	TLSAddr, SASLAddr string
	User, Password    string
	CA                *CA

	// Process is the running broker, or the one last killed.
	Process *Process

	jars, properties string
}

// Kafka starts a broker. It takes some seconds, so let subtests share one, each with its own topic.
func Kafka(t T, options ...KafkaOptions) *Broker {
	t.Helper()
	var o KafkaOptions
	if len(options) > 0 {
		o = options[0]
	}
	if o.Addr == "" {
		o.Addr = FreeAddr(t)
	}
	dir := t.TempDir()
	b := &Broker{Addr: o.Addr, jars: KafkaJars(t)}
	b.properties = WriteFile(t, filepath.Join(dir, "server.properties"), strings.Join(b.configure(t, dir, o), "\n")+"\n")

	format := []string{"kafka.tools.StorageTool", "format", "--config", b.properties, "--cluster-id", "a3ViZXRvbGwtdGVzdGJlZA"}
	if o.Secure {
		for _, mechanism := range []string{"SCRAM-SHA-256", "SCRAM-SHA-512"} {
			format = append(format, "--add-scram", fmt.Sprintf("%s=[name=%s,password=%s]", mechanism, b.User, b.Password))
		}
	}
	Output(t, b.java(t, format...))
	b.Start(t)
	return b
}

func (b *Broker) configure(t T, dir string, o KafkaOptions) []string {
	t.Helper()
	if o.Advertise == "" {
		o.Advertise = o.Addr
	}
	// The broker talks to itself on a listener of its own, so that a proxy's faults hit only clients.
	controller, others := FreeAddr(t), ",INTERNAL://"+FreeAddr(t)
	properties := []string{
		"node.id=1", "process.roles=broker,controller", "log.dirs=" + filepath.Join(dir, "log"),
		"controller.quorum.voters=1@" + controller, "controller.listener.names=CONTROLLER", "inter.broker.listener.name=INTERNAL",
		"listener.security.protocol.map=CONTROLLER:PLAINTEXT,INTERNAL:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL",
		"auto.create.topics.enable=false", "offsets.topic.replication.factor=1", "offsets.topic.num.partitions=1",
		"transaction.state.log.replication.factor=1", "transaction.state.log.min.isr=1",
		"group.initial.rebalance.delay.ms=0", "group.min.session.timeout.ms=1000",
		// A restarted broker is refused until its last session has expired.
		"broker.session.timeout.ms=3000", "broker.heartbeat.interval.ms=250",
		"num.network.threads=2", "num.io.threads=2", "background.threads=2",
		"log.cleaner.dedupe.buffer.size=2097152", "log.index.size.max.bytes=1048576",
	}
	if o.Secure {
		b.TLSAddr, b.SASLAddr, b.User, b.Password, b.CA = FreeAddr(t), FreeAddr(t), "kubetoll", rand.Text(), NewCA(t)
		others += ",SSL://" + b.TLSAddr + ",SASL_SSL://" + b.SASLAddr
		identity := b.CA.Issue(t, "broker")
		const module = "listener.name.sasl_ssl.%s.sasl.jaas.config=org.apache.kafka.common.security.%s required%s;"
		properties = append(properties,
			"ssl.keystore.type=PEM", "ssl.keystore.location="+WriteFile(t, filepath.Join(dir, "broker.pem"), identity.KeyPEM+identity.CertPEM),
			"ssl.truststore.type=PEM", "ssl.truststore.location="+b.CA.CertFile, "ssl.client.auth=requested",
			"sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
			fmt.Sprintf(module, "oauthbearer", "oauthbearer.OAuthBearerLoginModule", ` unsecuredLoginStringClaim_sub="broker"`),
			fmt.Sprintf(module, "plain", "plain.PlainLoginModule", fmt.Sprintf(" user_%s=%q", b.User, b.Password)),
			fmt.Sprintf(module, "scram-sha-256", "scram.ScramLoginModule", ""),
			fmt.Sprintf(module, "scram-sha-512", "scram.ScramLoginModule", ""))
	}
	properties = append(properties,
		"listeners=CONTROLLER://"+controller+",PLAINTEXT://"+o.Addr+others,
		"advertised.listeners=PLAINTEXT://"+o.Advertise+others)
	return append(properties, o.Properties...)
}

// Start starts a killed broker again, with its data and at its addresses.
func (b *Broker) Start(t T) {
	t.Helper()
	b.Process = StartProcess(t, b.java(t, "kafka.Kafka", b.properties))
	b.Process.WaitForOutput(t, "Kafka Server started")
}

// Kill ends the broker with SIGKILL.
func (b *Broker) Kill() { b.Process.Kill() }

func (b *Broker) java(t T, args ...string) *exec.Cmd {
	t.Helper()
	return java(t, b.jars, append([]string{"-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info"}, args...)...)
}

// KafkaJars returns the folder of Kafka's jars, and fetches them if need be.
func KafkaJars(t T) string {
	t.Helper()
	return mavenJars(t, "kafka-"+kafkaVersion, "org.apache.kafka:kafka_2.13:"+kafkaVersion, "org.slf4j:slf4j-simple:1.7.36")
}
