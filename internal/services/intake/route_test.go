package intake_test

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/ingest/logfile"
	"github.com/kubetoll/kubetoll/ingest/record"
	"github.com/kubetoll/kubetoll/ingest/worker"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/intake"
	"github.com/kubetoll/kubetoll/internal/services/servicetest"
)

const byCluster = "SELECT cluster, count() FROM requests GROUP BY cluster ORDER BY cluster"

func plainEntry(n int) string {
	return fmt.Sprintf(`{"auditID":"id-%d","stage":"ResponseComplete","requestURI":"/version","verb":"get","user":{"username":"alice"},`+
		`"requestReceivedTimestamp":"2025-03-04T05:06:07.000000Z"}`, n)
}

func eksEntry(account, name string, n int) string {
	return fmt.Sprintf(`{"messageType":"DATA_MESSAGE","owner":%q,"logGroup":"/aws/eks/%s/cluster","logEvents":[{"message":%q}]}`, account, name, plainEntry(n))
}

func aksEntry(group, name string, n int) string {
	return fmt.Sprintf(`{"category":"kube-audit","resourceId":"/SUBSCRIPTIONS/AB12/RESOURCEGROUPS/%s/PROVIDERS/MICROSOFT.CONTAINERSERVICE/MANAGEDCLUSTERS/%s",`+
		`"properties":{"log":%q}}`, group, name, plainEntry(n))
}

func gkeEntry(project, location, name, method string, n int) string {
	return fmt.Sprintf(`{"protoPayload":{"serviceName":"k8s.io","methodName":"io.k8s.core.v1.nodes.%s","resourceName":"core/v1/nodes/a/%s",`+
		`"authenticationInfo":{"principalEmail":"alice"}},"insertId":"id-%d","timestamp":%q,`+
		`"resource":{"labels":{"project_id":%q,"location":%q,"cluster_name":%q}}}`,
		method, method[:max(0, strings.IndexByte(method, '.'))], n,
		time.Date(2025, 3, 4, 0, 0, 10*n, 0, time.UTC).Format(time.RFC3339), project, location, name)
}

func importLines(r *servicetest.Rig, cluster string, lines ...string) (intake.Imported, error) {
	return r.Writer.ImportLogs(r.T.Context(), cluster, []logfile.Source{logfile.ReaderSource("log", strings.NewReader(strings.Join(lines, "\n")))}, nil)
}

func TestEntriesGoToTheClusterThatTheyName(t *testing.T) {
	t.Parallel()
	r := servicetest.New(t, model.LatestTime)
	r.Config.Set(&model.Config{Clusters: map[string]model.Cluster{"Shop": {}, "billing": {ResourceID: "projects/money/locations/eu/clusters/gke-7"}}})
	lines := []string{
		eksEntry("111", "prod", 1), eksEntry("222", "prod", 2), eksEntry("111", "prod", 3),
		gkeEntry("a", "eu", "web", "get", 4), gkeEntry("a", "us", "web", "get", 5), gkeEntry("money", "eu", "gke-7", "get", 6),
		gkeEntry("a", "eu", "billing", "get", 7), `{"records":[` + aksEntry("RG", "SHOP", 8) + "," + aksEntry("OTHER", "SHOP", 9) + "]}",
	}
	const want = "Shop\t1\nShop-other\t1\nbilling\t1\nbilling-a\t1\nprod\t2\nprod-222\t1\nweb\t1\nweb-us\t1"
	_, err := importLines(r, "", lines...)
	r.Must(err)
	r.Expect(byCluster, want)

	// Another process, which meets them in another order, gives the same names.
	log := slog.New(slog.DiscardHandler)
	other := intake.Destination{Writer: intake.NewWriter(r.Store, r.Config.Get, log), Queues: r.Queues}
	records := []record.Record{{Value: []byte(plainEntry(10))}}
	for i := range lines {
		records = append(records, record.Record{Value: []byte(lines[len(lines)-1-i])})
	}
	r.Must(worker.New(worker.Options{Store: other, Log: log}).WriteRecords(t.Context(), records))
	r.Expect(byCluster, want)
	r.Expect("SELECT count() FROM reject_facts FINAL WHERE reason LIKE '%no --cluster%'", "1")

	if _, err := importLines(r, "", lines[0], plainEntry(11)); !errors.As(err, new(intake.UnnamedError)) {
		t.Errorf("an entry that names no cluster, with two configured: got %v", err)
	}
	imported, err := importLines(r, "all", lines...)
	if err != nil || len(imported.Clusters) != 1 || imported.Clusters[0].Requests != 9 || len(imported.Origins) != 8 {
		t.Errorf("under one cluster: got %+v, %v", imported, err)
	}
}

func TestRivalsNeverShareAName(t *testing.T) {
	t.Parallel()
	r := servicetest.New(t, model.LatestTime)
	nameOf := func(id string) string {
		origin, err := model.ParseOrigin(id)
		r.Must(err)
		name, err := intake.NewWriter(r.Store, r.Config.Get, slog.New(slog.DiscardHandler)).ClusterOf(t.Context(), origin)
		if err != nil {
			t.Error(err)
		}
		return name
	}
	var (
		rivals sync.WaitGroup
		taken  sync.Map
	)
	for account := range 4 {
		rivals.Go(func() {
			id := "arn:aws:eks:us-east-1:" + strconv.Itoa(account) + ":cluster/prod"
			name := nameOf(id)
			if other, shared := taken.LoadOrStore(name, id); shared || nameOf(id) != name {
				t.Errorf("%s got %s, which is that of %s or did not last", id, name, other)
			}
		})
	}
	rivals.Wait()

	// A subscription's records give no region.
	got := map[string]string{}
	for _, region := range []string{"", "eu-west-1", "us-west-2"} {
		got[region] = nameOf("arn:aws:eks:" + region + ":9:cluster/lab")
	}
	if want := map[string]string{"": "lab", "eu-west-1": "lab", "us-west-2": "lab-us-west-2"}; !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestMissingGKELogTypesAreNamed(t *testing.T) {
	t.Parallel()
	r := servicetest.New(t, model.LatestTime)
	var lines []string
	for cluster, methods := range map[string][]string{"all": {"get", "status.patch"}, "no-reads": {"update", "status.patch"}, "no-writes": {"get", "update"}} {
		for n := range 200 {
			lines = append(lines, gkeEntry("a", "eu", cluster, methods[n%2], n))
		}
	}
	imported, err := importLines(r, "", lines...)
	r.Must(err)
	for i, want := range []string{"", "ADMIN_READ or DATA_READ seems", "DATA_WRITE seems"} {
		if gap := imported.Clusters[i].Gap(); !strings.Contains(gap, want) || (gap == "") != (want == "") {
			t.Errorf("%s: got %q", imported.Clusters[i].Cluster, gap)
		}
	}
}

func TestAMonthWaitsForItsSources(t *testing.T) {
	t.Parallel()
	month := model.Month("2025-03").Interval(time.UTC)
	r := servicetest.New(t, month.To+model.Day)
	r.Config.Set(&model.Config{Sources: []model.Source{{Bucket: "s3://audit"}, {Bucket: "s3://later", Since: "2025-04-01"}}})
	for i, step := range []struct {
		status model.SourceStatus
		want   string
	}{
		{model.SourceStatus{Source: "s3://removed"}, "[the source s3://audit has yet to be read to its end]"},
		{model.SourceStatus{Source: "s3://audit", ReadTo: month.To + model.Minute, Settled: month.To - model.Hour}, "[the source s3://audit may still deliver entries from 2025-03-31T23:00:00Z on]"},
		{model.SourceStatus{Source: "s3://audit", ReadTo: month.To + model.Hour, Settled: month.To}, "[]"},
	} {
		step.status.At = r.Clock + model.Micros(i)
		r.Must(r.Store.Pulls().NoteStatus(t.Context(), step.status))
		if got, err := r.Queues.Undrained(t.Context(), month); err != nil || fmt.Sprint(got) != step.want {
			t.Errorf("got %q, %v, want %s", got, err, step.want)
		}
	}
}
