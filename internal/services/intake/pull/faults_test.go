package pull_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/intake/pull"
	"github.com/kubetoll/kubetoll/internal/testbed"
	"github.com/kubetoll/kubetoll/internal/testbed/provider"
)

func TestARefusalSaysWhatToDoAndLosesNothing(t *testing.T) {
	r := newRig(t)
	r.everyKind(0, 10)
	r.pulled(ofEveryKind("10")...)
	readTo := r.statuses()[0].ReadTo
	r.everyKind(10, 40)
	for fault, advice := range map[provider.Fault][]string{
		provider.Expired: {"renew them", "renew them", "renew them", "renew them", "renew them"},
		provider.Denied:  {"grant logs:DescribeLogGroups", "grant s3:ListBucket", "grant roles/storage.objectViewer", "Storage Blob Data Reader", "grant roles/pubsub.subscriber"},
	} {
		r.cloud.Inject(provider.Always(fault))
		err := r.once()
		for i, status := range r.statuses() {
			if !strings.Contains(status.Error, advice[i]) || status.ReadTo != readTo || !strings.Contains(fmt.Sprint(err), status.Source) {
				t.Errorf("got %+v and %v, want the advice %q", status, err, advice[i])
			}
		}
	}
	r.cloud.Inject(nil)
	r.pulled(ofEveryKind("40")...)
	for _, status := range r.statuses() {
		if status.Error != "" || status.ReadTo != model.MicrosOf(r.now()) {
			t.Errorf("got %+v", status)
		}
	}
}

func TestThrottlingIsWaitedOut(t *testing.T) {
	r := newRig(t)
	r.everyKind(0, 30)
	seen := map[string]bool{}
	r.cloud.Inject(func(request *http.Request) provider.Fault {
		call := request.URL.Path + request.Header.Get("X-Amz-Target")
		if seen[call] {
			return provider.None
		}
		seen[call] = true
		return provider.Throttled
	})
	r.pulled(ofEveryKind("30")...)
}

func TestADownloadThatIsCutOffIsMadeAgain(t *testing.T) {
	r := newRig(t)
	r.everyKind(0, 30)
	r.cloud.Objects.Put("s3/large.json", large(provider.Lines(provider.Event, 30, 50, r.now())))
	r.cloud.Inject(func(request *http.Request) provider.Fault {
		if strings.HasSuffix(request.URL.Path, ".json") {
			return provider.CutOff
		}
		return provider.None
	})
	if err := r.once(); strings.Count(fmt.Sprint(err), "the download was cut off") != 4 {
		t.Errorf("got %v", err)
	}
	r.cloud.Inject(nil)
	r.pulled(append(ofEveryKind("30")[:4], "s3=50")...)
	r.Expect("SELECT place, reason FROM reject_facts", "")
}

func TestNothingMovesOnBeforeItIsStored(t *testing.T) {
	r := newRig(t)
	r.everyKind(0, 30)
	waiting := r.cloud.Queue.Lapse()
	r.Ask("ALTER TABLE request_facts ADD CONSTRAINT full CHECK cluster = ''")
	if err := r.once(); err == nil || r.cloud.Queue.Lapse() != waiting {
		t.Errorf("got %v, and %d of %d messages wait", err, r.cloud.Queue.Lapse(), waiting)
	}
	r.Ask("ALTER TABLE request_facts DROP CONSTRAINT full")
	r.cloud.Queue.Publish("no entry at all")
	r.pulled(ofEveryKind("30")...)
	if waiting := r.cloud.Queue.Lapse(); waiting != 0 {
		t.Errorf("%d messages still wait", waiting)
	}
	r.Expect("SELECT uniqExact(place) FROM reject_facts WHERE place LIKE '"+provider.Subscription+"%'", "1")
}

func TestOneProcessHoldsASourceAndAnotherTakesOver(t *testing.T) {
	r := newRig(t, model.Source{Bucket: provider.S3})
	var (
		read    [2]atomic.Int64
		stops   [2]func()
		lag     atomic.Int64
		failed  atomic.Bool
		keeping sync.WaitGroup
	)
	defer keeping.Wait()
	for i := range stops {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		stops[i] = stop
		keeping.Go(func() {
			r.puller.Keep(ctx, pull.KeepOptions{
				Interval: 200 * time.Millisecond, Read: func(_ string, bytes int) { read[i].Add(int64(bytes)) }, Failed: func(string) { failed.Store(true) },
				Lags: func(lags map[string]time.Duration) { lag.Store(int64(lags[provider.S3])) },
			})
		})
	}
	await := func(what string, holds func() bool) {
		testbed.Eventually(t, what, func() error {
			if !holds() {
				return errors.New("not yet")
			}
			return nil
		})
	}
	deliver := func(n int) {
		r.cloud.Objects.Put(fmt.Sprint(n), provider.Lines(provider.Event, n, n+1, r.now()))
		await("an object's request", func() bool { return r.Ask(byCluster) == fmt.Sprint("default=", n+1) })
	}
	deliver(0)
	holder := func() uint64 {
		holders, err := r.Store.Pulls().Holders(t.Context(), time.Hour)
		r.Must(err)
		return holders[provider.S3]
	}
	first := holder()
	r.cloud.Inject(provider.Always(provider.Denied))
	await("a failure", failed.Load)
	r.pass(time.Hour)
	await("the lag to show", func() bool { return time.Duration(lag.Load()) == time.Hour })
	r.cloud.Inject(nil)
	read[0].Store(0)
	read[1].Store(0)
	deliver(1)
	await("the lag to go", func() bool { return lag.Load() == 0 })
	if (read[0].Load() > 0) == (read[1].Load() > 0) && holder() == first {
		t.Fatalf("the two have read %d and %d bytes", read[0].Load(), read[1].Load())
	}
	stops[min(1, read[1].Load())]()
	deliver(2)
}
