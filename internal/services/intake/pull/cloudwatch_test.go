package pull_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed/provider"
)

func TestCloudWatchFindsClustersInEachRegionAndAccount(t *testing.T) {
	home, other := allOfEKS(), allOfEKS()
	home.CloudWatch.Regions, other.CloudWatch.Role = []string{"us-east-1", "eu-west-1"}, "arn:aws:iam::222222222222:role/kubetoll"
	r := newRig(t, home)
	if r.pulled(); !strings.Contains(r.statuses()[0].Warning, "no log group matches") {
		t.Errorf("got %+v", r.statuses())
	}
	prod := provider.EKS("prod")
	r.log(prod, 0, 60, time.Hour)
	r.log(prod, 60, 70, 25*time.Hour)
	r.cloud.Logs.Put(prod, "authenticator-0a1b", "level=info msg=started", r.now().Add(-time.Hour), 0)
	r.log(provider.Group{Account: provider.HomeAccount, Region: "eu-west-1", Name: prod.Name}, 0, 2, time.Hour)
	r.log(provider.Group{Account: "222222222222", Region: "us-east-1", Name: prod.Name}, 0, 3, time.Hour)
	r.log(provider.Group{Account: provider.HomeAccount, Region: "us-east-1", Name: "/aws/eks/prod/application"}, 100, 104, time.Hour)
	r.pulled("prod=60", "prod-eu-west-1=2")

	r.pass(time.Minute)
	r.log(provider.EKS("new"), 0, 5, 30*time.Second)
	r.configure(home, other)
	r.pulled("new=5", "prod=60", "prod-222222222222=3", "prod-eu-west-1=2")

	r.log(prod, 70, 77, 40*24*time.Hour)
	r.log(prod, 77, 80, 50*24*time.Hour)
	home.Since = "2025-02-01"
	r.configure(home)
	r.pulled("new=5", "prod=77", "prod-222222222222=3", "prod-eu-west-1=2")
	r.Expect("SELECT place, reason FROM reject_facts", "")
}

func TestPollingCatchesEveryLatecomerAndReadsEachEventThriceAtMost(t *testing.T) {
	const events = 300
	r, random := newRig(t, allOfEKS()), rand.New(rand.NewPCG(1, 2))
	for n := range events {
		// Many are on the very millisecond of a poll.
		at := r.now().Add(time.Duration(random.IntN(90)) * time.Minute)
		r.cloud.Logs.Put(provider.EKS("prod"), provider.AuditStream, provider.Event(n, at), at, time.Duration(random.IntN(1+n%3*37))*time.Minute)
	}
	r.cloud.Inject(provider.InTurn(provider.None, provider.Empty, provider.Empty))
	for end, poll := r.now().Add(3*time.Hour), r.puller.Poller(t); r.now().Before(end); r.pass(time.Duration(1+random.IntN(12)) * time.Minute) {
		r.Must(poll(t.Context()))
		if random.IntN(5) == 0 {
			poll = r.puller.Poller(t)
		}
	}
	r.Expect(byCluster, "prod=300")
	if returned := r.cloud.Logs.Returned.Load(); returned > 3*events {
		t.Errorf("%d events were read", returned)
	}
	if status := r.statuses()[0]; status.ReadTo-status.Settled < 75*model.Minute {
		t.Errorf("a month could be closed before its latecomers: %+v", status)
	}
}

func TestALogGroupLosesNothingToDaysOfFailures(t *testing.T) {
	r := newRig(t, allOfEKS())
	r.log(provider.EKS("prod"), 0, 60, 20*time.Hour)
	r.cloud.Inject(provider.Always(provider.StaleToken))
	if err := r.once(); err == nil || !strings.Contains(err.Error(), "/aws/eks/prod/cluster in us-east-1") {
		t.Errorf("got %v", err)
	}
	r.pass(72 * time.Hour)
	r.cloud.Inject(nil)
	r.pulled("prod=60")
}
