package testbed

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/kubetoll/kubetoll/internal/ground/engine"
)

// ClickHouse returns the DSN, in the native protocol, of a new and empty database.
// All tests of a process share one engine.
func ClickHouse(t T) string {
	t.Helper()
	server := sharedClickHouse(t)
	return server.DSN(server.newDatabase(t))
}

// ClickHouseHTTP is ClickHouse, over HTTP.
func ClickHouseHTTP(t T) string {
	t.Helper()
	server := sharedClickHouse(t)
	return server.HTTPDSN(server.newDatabase(t))
}

// Library returns the path of the engine's library, and fetches it if need be.
func Library(t T) string {
	t.Helper()
	path, err := engine.Source{Library: os.Getenv("KUBETOLL_LIBCHDB"), Progress: os.Stderr}.Ensure(context.Background())
	must(t, err)
	return path
}

var shared struct {
	sync.Mutex
	server *ClickHouseServer
	// idle are the databases that MigratedClickHouse may hand out again.
	idle []string
}

// sharedClickHouse is never closed: it exits, and deletes its folder, when this process does.
func sharedClickHouse(t T) *ClickHouseServer {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	if shared.server == nil {
		dir, err := os.MkdirTemp("", "kubetoll-clickhouse-")
		must(t, err)
		server := newClickHouseServer(t, dir, rand.Text())
		server.options.Temporary = true
		server.Start(t)
		shared.server = server
	}
	return shared.server
}

// ClickHouseServer is an engine of a test's own, which it may kill and start again.
type ClickHouseServer struct {
	// Addr and HTTPAddr are host:port of the two protocols.
	Addr, HTTPAddr string
	User, Password string

	options engine.Options
	engine  *engine.Engine
	// door is the doorman's listener. Outside tests there is none, so that it adds nothing to a benchmark.
	door net.Listener
}

// StartClickHouse starts an engine with no database of ours. config holds more
// elements for ClickHouse's configuration, and may be empty.
func StartClickHouse(t T, config string) *ClickHouseServer {
	t.Helper()
	server := newClickHouseServer(t, t.TempDir(), rand.Text())
	server.startForTest(t, config)
	return server
}

// StartClickHouseIn starts an engine on a folder that may hold an earlier one's data.
func StartClickHouseIn(t T, dir string) *ClickHouseServer {
	t.Helper()
	server := newClickHouseServer(t, dir, rand.Text())
	server.startForTest(t, "")
	return server
}

// ClickHouseCluster starts engines that know each other as the shards of the named cluster.
// There is no Keeper, so neither replicated tables nor ON CLUSTER work.
func ClickHouseCluster(t T, name string, shards int) []*ClickHouseServer {
	t.Helper()
	servers, password := make([]*ClickHouseServer, shards), rand.Text()
	var members strings.Builder
	for i := range servers {
		servers[i] = newClickHouseServer(t, t.TempDir(), password)
		fmt.Fprintf(&members, "<shard><replica><host>127.0.0.1</host><port>%d</port><user>%s</user><password>%s</password></replica></shard>",
			servers[i].options.Server.NativePort, engine.User, password)
	}
	for _, server := range servers {
		server.startForTest(t, fmt.Sprintf("<remote_servers><%s>%s</%[1]s></remote_servers>", name, &members))
	}
	return servers
}

func newClickHouseServer(t T, dir, password string) *ClickHouseServer {
	t.Helper()
	ports := &engine.Server{HTTPPort: FreePort(t), NativePort: FreePort(t), Password: password}
	addr := loopback(ports.NativePort)
	if testing.Testing() {
		addr = FreeAddr(t)
	}
	return &ClickHouseServer{
		Addr: addr, HTTPAddr: loopback(ports.HTTPPort), User: engine.User, Password: password,
		options: engine.Options{Dir: dir, Library: Library(t), Server: ports},
	}
}

func (s *ClickHouseServer) startForTest(t T, config string) {
	t.Helper()
	s.options.Server.Config = config
	t.Cleanup(func() { s.release(t) })
	s.Start(t)
}

// Start starts a killed engine again, with its data and at its addresses.
func (s *ClickHouseServer) Start(t T) {
	t.Helper()
	s.release(t)
	var err error
	s.engine, err = engine.Start(context.Background(), s.options)
	must(t, err)
	if native := loopback(s.options.Server.NativePort); s.Addr != native {
		s.door, err = net.Listen("tcp", s.Addr)
		must(t, err)
		go acceptAll(s.door, doorman{s, native}.admit)
	}
}

// Kill ends the engine with SIGKILL.
func (s *ClickHouseServer) Kill(t T) {
	t.Helper()
	if s.engine != nil {
		must(t, syscall.Kill(s.PID(t), syscall.SIGKILL))
		s.release(t)
	}
}

// PID returns the engine's process ID.
func (s *ClickHouseServer) PID(t T) int {
	t.Helper()
	pid, err := engine.PID(s.options.Dir)
	must(t, err)
	return pid
}

func (s *ClickHouseServer) release(t T) {
	t.Helper()
	if s.door != nil {
		_ = s.door.Close()
	}
	if s.engine != nil {
		must(t, s.engine.Close())
		s.engine = nil
	}
}

// DSN names a database, which need not exist, in the native protocol.
func (s *ClickHouseServer) DSN(database string) string { return s.dsn("clickhouse", s.Addr, database) }

// HTTPDSN is DSN, over HTTP.
func (s *ClickHouseServer) HTTPDSN(database string) string {
	return s.dsn("http", s.HTTPAddr, database)
}

func (s *ClickHouseServer) dsn(scheme, addr, database string) string {
	return (&url.URL{Scheme: scheme, User: url.UserPassword(s.User, s.Password), Host: addr, Path: "/" + database}).String()
}

// Query runs one statement and returns its answer as tab-separated text, without the last newline.
func (s *ClickHouseServer) Query(t T, statement string) string {
	t.Helper()
	answer, err := QueryHTTP(s.HTTPDSN(""), statement)
	must(t, err)
	return answer
}

func (s *ClickHouseServer) newDatabase(t T) string {
	t.Helper()
	name := s.createDatabase(t)
	t.Cleanup(func() { s.dropDatabase(name) })
	return name
}

func (s *ClickHouseServer) createDatabase(t T) string {
	t.Helper()
	name := "test_" + strings.ToLower(rand.Text()[:12])
	s.Query(t, "CREATE DATABASE "+name)
	return name
}

// dropDatabase only frees memory, and fails while the engine finishes a CREATE TABLE of a killed process.
func (s *ClickHouseServer) dropDatabase(name string) {
	_, _ = QueryHTTP(s.HTTPDSN("system"), "DROP DATABASE IF EXISTS "+name)
}

// QueryHTTP runs one statement at an HTTP DSN and returns its answer as tab-separated text.
func QueryHTTP(dsn, statement string) (string, error) {
	address, err := url.Parse(dsn)
	if err != nil {
		return "", err
	}
	if database := strings.Trim(address.Path, "/"); database != "" {
		settings := address.Query()
		settings.Set("database", database)
		address.Path, address.RawQuery = "/", settings.Encode()
	}
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: Patience}
	response, err := client.Post(address.String(), "text/plain", strings.NewReader(statement))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", statement, answer)
	}
	return strings.TrimSuffix(string(answer), "\n"), err
}
