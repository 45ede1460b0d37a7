package testbed

import (
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"strings"
)

// ReplicatedClickHouse starts a real ZooKeeper, and an engine that is the only replica of the named
// cluster. It can create replicated tables but not write to them, since it has no port for other replicas.
func ReplicatedClickHouse(t T, cluster string) *ClickHouseServer {
	t.Helper()
	server := newClickHouseServer(t, t.TempDir(), rand.Text())
	server.startForTest(t, startZooKeeper(t)+fmt.Sprintf(`<remote_servers><%s><shard><internal_replication>true</internal_replication>
		<replica><host>127.0.0.1</host><port>%d</port><user>%s</user><password>%s</password></replica></shard></%[1]s></remote_servers>`,
		cluster, server.options.Server.NativePort, server.User, server.Password))
	return server
}

// startZooKeeper returns the configuration that an engine needs to use it.
func startZooKeeper(t T) string {
	t.Helper()
	jars := mavenJars(t, "zookeeper-3.9.6", "org.apache.zookeeper:zookeeper:3.9.6",
		"io.dropwizard.metrics:metrics-core:4.1.12.1", "org.xerial.snappy:snappy-java:1.1.10.5")
	dir, port := t.TempDir(), FreePort(t)
	settings := WriteFile(t, filepath.Join(dir, "zoo.cfg"),
		fmt.Sprintf("clientPortAddress=127.0.0.1\nclientPort=%d\ndataDir=%s\nadmin.enableServer=false\nforceSync=no\n", port, dir))
	process := StartProcess(t, java(t, jars, "org.apache.zookeeper.server.ZooKeeperServerMain", settings))
	process.WaitUntil(t, "it serves", func() error { return zooKeeperServes(loopback(port)) })
	return fmt.Sprintf(`<zookeeper><node><host>127.0.0.1</host><port>%d</port></node></zookeeper>
		<interserver_http_host>127.0.0.1</interserver_http_host><interserver_http_port>%d</interserver_http_port>
		<macros><shard>1</shard><replica>1</replica></macros>`, port, FreePort(t))
}

// The port opens some time before sessions are accepted.
func zooKeeperServes(addr string) error {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := io.WriteString(conn, "srvr"); err != nil {
		return err
	}
	answer, err := io.ReadAll(conn)
	if err == nil && !strings.Contains(string(answer), "Mode: standalone") {
		err = fmt.Errorf("it answers %q", answer)
	}
	return err
}
