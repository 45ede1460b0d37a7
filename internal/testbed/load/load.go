// Package load drives a real apiserver with paced calls, and measures the CPU that they cost.
package load

import (
	"bufio"
	"context"
	cryptorand "crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

// Values of the headers Accept and Content-Type.
const (
	Protobuf = "application/vnd.kubernetes.protobuf, application/json"
	Table    = "application/json;as=Table;v=v1;g=meta.k8s.io, application/json"
	Apply    = "application/apply-patch+yaml"
)

// Start starts a control plane that does what a production one does for each request: it logs it, signs tokens with RSA,
// and syncs writes to disk.
func Start(t testbed.T, options testbed.ControlPlaneOptions) *testbed.Cluster {
	t.Helper()
	key, err := rsa.GenerateKey(cryptorand.Reader, 2048)
	if err != nil {
		t.Fatalf("make a signing key: %v", err)
	}
	signer := testbed.WriteFile(t, filepath.Join(t.TempDir(), "signer.key"),
		string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	options.Flags = append(options.Flags, "--service-account-key-file="+signer, "--service-account-signing-key-file="+signer)
	options.Fsync = true
	options.AuditPolicy = testbed.WriteFile(t, filepath.Join(t.TempDir(), "policy.yaml"),
		"apiVersion: audit.k8s.io/v1\nkind: Policy\nomitStages: [RequestReceived]\nrules: [{level: Metadata}]")
	cluster := testbed.ControlPlane(t, options)
	cluster.Apply(t, widgetDefinition)
	testbed.Eventually(t, "widgets to be served", func() error { return cluster.Admin().Try(http.MethodGet, Widgets.In(""), "").Err })
	return cluster
}

// CPU is seconds of CPU time.
type CPU struct {
	APIServer float64 `json:"apiserver"`
	Etcd      float64 `json:"etcd"`
}

// Plus returns c and so many times other.
func (c CPU) Plus(times float64, other CPU) CPU {
	return CPU{c.APIServer + times*other.APIServer, c.Etcd + times*other.Etcd}
}

// Used returns what the first apiserver and etcd have used so far.
func Used(t testbed.T, cluster *testbed.Cluster) CPU {
	return CPU{cluster.APIServers[0].Process.CPU(t).Seconds(), cluster.Etcd.CPU(t).Seconds()}
}

// Habit is one call that a program keeps making.
type Habit struct {
	Call func() error
	// Beside, if set, starts what runs beside the calls until ctx ends, such as watches. It returns once that is ready.
	Beside func(ctx context.Context)
}

// Cost is what one call costs, beyond what the control plane uses when idle.
type Cost struct {
	CPU
	// Quick is a soft minimum of the seconds that the calls took, by the audit log. Watches are left out.
	Quick float64
}

// Alone measures each habit with nothing else running, and the idle CPU in a second.
// The habits take turns in random order, so that a slow spell of the machine falls on all.
func Alone(t testbed.T, cluster *testbed.Cluster, habits []Habit, rounds int, turn time.Duration) (costs []Cost, idle CPU) {
	const idleTurns = 2
	tallies := make([]tally, len(habits)+1)
	for range rounds {
		for _, i := range rand.Perm(len(habits) + idleTurns) {
			var habit Habit
			if i < len(habits) {
				habit = habits[i]
			}
			tallies[min(i, len(habits))].takeTurn(t, cluster, habit, turn)
		}
	}
	rest := tallies[len(habits)]
	idle = idle.Plus(1/rest.seconds, rest.used)
	for _, own := range tallies[:len(habits)] {
		costs = append(costs, Cost{CPU{}.Plus(1/own.calls, own.used.Plus(-own.seconds, idle)), own.quick()})
	}
	return costs, idle
}

type tally struct {
	used           CPU
	calls, seconds float64
	// logged counts the requests in the audit log, of which a call may make several.
	logged, inverseSquares float64
}

func (y *tally) quick() float64 {
	if y.logged == 0 {
		return 0
	}
	return math.Sqrt(y.logged/y.inverseSquares) * y.logged / y.calls
}

// readDurations reads an audit log to its end.
func (y *tally) readDurations(log io.Reader) {
	for events := json.NewDecoder(log); ; {
		var event struct {
			Verb                                     string
			User                                     struct{ Username string }
			RequestReceivedTimestamp, StageTimestamp time.Time
		}
		if events.Decode(&event) != nil {
			return
		}
		if event.Verb != "watch" && event.User.Username != "system:apiserver" {
			took := event.StageTimestamp.Sub(event.RequestReceivedTimestamp).Seconds()
			y.logged, y.inverseSquares = y.logged+1, y.inverseSquares+1/(took*took)
		}
	}
}

// takeTurn rests after each call: calls in a tight burst cost a quarter less than those of real programs.
func (y *tally) takeTurn(t testbed.T, cluster *testbed.Cluster, habit Habit, turn time.Duration) {
	const leastRest, settling = 20 * time.Millisecond, 80 * time.Millisecond
	ctx, stop := context.WithCancel(context.Background())
	if habit.Beside != nil {
		defer time.Sleep(settling)
		habit.Beside(ctx)
		time.Sleep(settling)
	}
	defer stop()
	log, err := os.Open(cluster.APIServers[0].AuditLog)
	if err == nil {
		defer log.Close()
		_, err = log.Seek(0, io.SeekEnd)
	}
	if err != nil {
		t.Fatalf("read the audit log: %v", err)
	}
	before, began := Used(t, cluster), time.Now()
	for time.Since(began) < turn {
		called := time.Now()
		if habit.Call != nil {
			if err := habit.Call(); err != nil {
				t.Fatalf("a measured call failed: %v", err)
			}
			y.calls++
		}
		time.Sleep(max(leastRest, min(2*time.Since(called), 10*leastRest)))
	}
	time.Sleep(settling)
	y.used, y.seconds = y.used.Plus(1, Used(t, cluster)).Plus(-1, before), y.seconds+time.Since(began).Seconds()
	y.readDurations(log)
}

// Watch opens a watch for each client, and reads them until ctx ends. One that the apiserver ends is opened again.
// ended, if set, is given the audit ID and bytes of each.
func Watch(ctx context.Context, clients []*testbed.APIClient, path func() string, ended func(auditID string, bytes int64)) {
	var opening sync.WaitGroup
	for _, client := range clients {
		opening.Add(1)
		opened := sync.OnceFunc(opening.Done)
		go func() {
			defer opened()
			for {
				response, err := client.Open(ctx, http.MethodGet, path(), "")
				if err != nil {
					return
				}
				opened()
				bytes, _ := io.Copy(io.Discard, response.Body)
				_ = response.Body.Close()
				if ended != nil {
					ended(response.Header.Get("Audit-Id"), bytes)
				}
			}
		}()
	}
	opening.Wait()
}

// ReadEvents opens a watch in JSON, and closes it after so many events.
func ReadEvents(client *testbed.APIClient, path string, events int) (answer testbed.Answer, bytes int64) {
	ctx, cancel := context.WithTimeout(context.Background(), testbed.Patience)
	defer cancel()
	response, err := client.Open(ctx, http.MethodGet, path, "")
	if err != nil {
		return testbed.Answer{Err: err}, 0
	}
	defer response.Body.Close()
	lines := bufio.NewReader(response.Body)
	for ; events > 0 && err == nil; events-- {
		var line []byte
		line, err = lines.ReadBytes('\n')
		bytes += int64(len(line))
	}
	return testbed.Answer{Status: response.StatusCode, AuditID: response.Header.Get("Audit-Id"), Err: err}, bytes
}
