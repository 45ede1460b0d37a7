package pull_test

import (
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/intake/pull"
	"github.com/kubetoll/kubetoll/internal/services/servicetest"
	"github.com/kubetoll/kubetoll/internal/testbed/provider"
)

const byCluster = "SELECT concat(cluster, '=', toString(count())) FROM requests GROUP BY cluster ORDER BY cluster"

// rig is an empty store and an empty cloud, on one clock. AWS's SDK reads the environment, so its tests take turns.
type rig struct {
	*servicetest.Rig
	cloud  *provider.Cloud
	puller *pull.Service
	clock  atomic.Int64
}

func newRig(t *testing.T, sources ...model.Source) *rig {
	r := &rig{Rig: servicetest.New(t, model.LatestTime)}
	r.clock.Store(time.Date(2025, 3, 20, 12, 0, 0, 0, time.UTC).UnixNano())
	r.cloud = provider.Start(t, r.now)
	provider.Setenv(t, r.cloud.Env)
	r.puller = pull.New(pull.Options{
		Store: r.Store.Pulls(), Writer: r.Writer, Bills: r.Bills, Config: r.Config.Get, Getenv: os.Getenv, Now: r.now, Log: slog.New(slog.DiscardHandler),
	})
	r.puller.LiftQuota()
	r.configure(sources...)
	return r
}

func (r *rig) configure(sources ...model.Source) { r.Config.Set(&model.Config{Sources: sources}) }
func (r *rig) now() time.Time                    { return time.Unix(0, r.clock.Load()).UTC() }
func (r *rig) pass(d time.Duration)              { r.clock.Add(int64(d)) }

func (r *rig) once() error {
	_, err := r.puller.Once(r.T.Context(), func(int) {})
	return err
}

// pulled reads all sources, and expects the requests of each cluster.
func (r *rig) pulled(want ...string) {
	r.T.Helper()
	r.Must(r.once())
	r.Expect(byCluster, strings.Join(want, "\n"))
}

func (r *rig) statuses() []model.SourceStatus {
	statuses, err := r.Queues.Sources(r.T.Context())
	r.Must(err)
	return statuses
}

func allOfEKS() model.Source {
	return model.Source{CloudWatch: &model.CloudWatchSource{LogGroups: "/aws/eks/*/cluster"}}
}

// log puts events of an age into a group.
func (r *rig) log(group provider.Group, first, end int, age time.Duration) {
	for n, at := first, r.now().Add(-age); n < end; n++ {
		r.cloud.Logs.Put(group, provider.AuditStream, provider.Event(n, at), at, 0)
	}
}

// everyKind configures a source of each kind but Kafka, and gives each one's cluster some requests.
func (r *rig) everyKind(first, end int) {
	r.configure(allOfEKS(), model.Source{Bucket: provider.S3 + "s3/", Cluster: "s3"}, model.Source{Bucket: provider.GCS + "gcs/"},
		model.Source{Bucket: provider.Blob + "blob/"}, model.Source{PubSub: provider.Subscription})
	r.log(provider.EKS("eks"), first, end, time.Minute)
	name := r.now().Format("2006/01/02/150405.json")
	r.cloud.Objects.Put("s3/"+name, provider.Lines(provider.Event, first, end, r.now()))
	r.cloud.Objects.Put("gcs/"+name, provider.Lines(provider.GKEEntry("shop", "gcs"), first, end, r.now()))
	r.cloud.Objects.Append("blob/PT1H.json", provider.Lines(provider.AKSEntry("blob"), first, end, r.now()))
	for n := first; n < end; n++ {
		r.cloud.Queue.Publish(provider.GKEEntry("shop", "pubsub")(n, r.now()))
	}
	r.pass(time.Second)
}

func ofEveryKind(requests string) (counts []string) {
	for _, cluster := range []string{"blob", "eks", "gcs", "pubsub", "s3"} {
		counts = append(counts, cluster+"="+requests)
	}
	return counts
}
