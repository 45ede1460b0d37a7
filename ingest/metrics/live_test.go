package metrics

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

// fakeAPIServer stands in where a real one cannot: it refuses loopback addresses in an EndpointSlice.
type fakeAPIServer struct {
	*httptest.Server
	cluster model.Cluster
	slice   atomic.Value
}

func startFakeAPIServer(t *testing.T) *fakeAPIServer {
	t.Helper()
	f := &fakeAPIServer{}
	f.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch slice, _ := f.slice.Load().(string); {
		case r.Header.Get("Authorization") != "Bearer secret":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/metrics":
			fmt.Fprint(w, "scheduler_pending_pods 0\n", scrapeText(1, "1767600000"))
		case r.URL.Path == "/moved/metrics":
			http.Redirect(w, r, "/metrics", http.StatusFound)
		case r.URL.Path == endpointSlicePath && slice != "":
			fmt.Fprint(w, slice)
		default:
			http.Error(w, `{"kind":"Status","message":"no such slice"}`, http.StatusNotFound)
		}
	}))
	f.Config.ErrorLog = log.New(io.Discard, "", 0)
	f.StartTLS()
	t.Cleanup(f.Close)
	authority := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: f.Certificate().Raw}))
	f.cluster.Kubeconfig = testbed.WriteFile(t, filepath.Join(t.TempDir(), "kubeconfig"), fmt.Sprintf(`current-context: c
contexts: [{name: c, context: {cluster: c, user: c}}]
clusters: [{name: c, cluster: {server: %q, certificate-authority-data: %q}}]
users: [{name: c, user: {token: secret}}]`, f.URL, authority))
	return f
}

func (f *fakeAPIServer) round(t *testing.T, component model.Component) (instances []string, round Round) {
	t.Helper()
	scraper, err := NewScraper(f.cluster, component)
	if err != nil {
		t.Fatal(err)
	}
	round = scraper.Scrape(t.Context())
	for _, scrape := range round.Scrapes {
		instances = append(instances, fmt.Sprint(scrape.Instance, " of ", scrape.Replicas))
	}
	slices.Sort(instances)
	return instances, round
}

// sliceOf has two ready replicas. The certificate does not cover localhost, which must be reached under the kubeconfig's name.
func sliceOf(port int) string {
	return fmt.Sprintf(`{"ports": [{"name": "https", "port": %d}], "endpoints": [{"addresses": ["127.0.0.1"], "conditions": {"ready": true}},
		{"addresses": ["localhost"]}, {"addresses": ["127.0.0.3"], "conditions": {"ready": false}}]}`, port)
}

func TestEachReadyReplicaInTheEndpointSliceIsScraped(t *testing.T) {
	f := startFakeAPIServer(t)
	port := f.Listener.Addr().(*net.TCPAddr).Port
	f.slice.Store(sliceOf(port))
	got, round := f.round(t, model.APIServer)
	want := []string{fmt.Sprintf("127.0.0.1:%d of 2", port), fmt.Sprintf("localhost:%d of 2", port)}
	if !slices.Equal(got, want) || len(round.Failures)+len(round.Warnings) > 0 {
		t.Errorf("got %q, want %q: %+v", got, want, round)
	}
}

func TestTheKubeconfigsServerStandsInForReplicasOutOfReach(t *testing.T) {
	f := startFakeAPIServer(t)
	for _, c := range []struct{ slice, replicas, reason string }{
		{"", " of 0", "404 Not Found: no such slice"},
		{sliceOf(testbed.FreePort(t)), " of 2", "connection refused"},
	} {
		f.slice.Store(c.slice)
		got, round := f.round(t, model.APIServer)
		if !slices.Equal(got, []string{f.Listener.Addr().String() + c.replicas}) || !strings.Contains(fmt.Sprint(round.Warnings), c.reason) {
			t.Errorf("got %q with %+v, want a warning of %q", got, round.Warnings, c.reason)
		}
	}
}

func TestAFailedReplicaStillCountsAndRedirectsAreNotFollowed(t *testing.T) {
	f := startFakeAPIServer(t)
	f.cluster.APIServers = []string{f.Listener.Addr().String(), f.URL + "/moved"}
	got, round := f.round(t, model.APIServer)
	if !slices.Equal(got, []string{f.Listener.Addr().String() + " of 2"}) || !strings.Contains(fmt.Sprint(round.Failures), "302 Found") {
		t.Errorf("got %q with %+v", got, round.Failures)
	}
}

func TestTheClustersTokenIsLentOverTLSOnlyAndNeverToEtcd(t *testing.T) {
	f := startFakeAPIServer(t)
	var sent atomic.Value
	plain := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { sent.Store(r.Header.Get("Authorization")) }))
	defer plain.Close()

	f.cluster.Scrape.Scheduler.URLs = []string{f.URL}
	if got, round := f.round(t, model.Scheduler); len(got) != 1 {
		t.Errorf("the scheduler was not scraped: %+v", round)
	}
	f.cluster.Scrape.Scheduler.URLs = []string{plain.URL}
	if f.round(t, model.Scheduler); sent.Load() != "" {
		t.Errorf("sent %q in plain text", sent.Load())
	}
	f.cluster.Scrape.Etcd = model.ScrapeTarget{URLs: []string{f.URL}, InsecureSkipVerify: true}
	if _, round := f.round(t, model.Etcd); !strings.Contains(fmt.Sprint(round.Failures), "401") {
		t.Errorf("etcd got the cluster's token: %+v", round)
	}
}
