package logfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/unpack"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

// followed is a log, and a follower of it that can be stopped and started.
type followed struct {
	t         *testing.T
	dir, path string
	stop      func() error

	mutex   sync.Mutex
	copies  map[string]int
	rejects []model.Reject
	down    bool
}

func newFollowed(t *testing.T) *followed {
	dir := t.TempDir()
	return &followed{t: t, dir: dir, path: filepath.Join(dir, "audit.log"), copies: map[string]int{}}
}

func (f *followed) options(destination Destination) FollowOptions {
	return FollowOptions{Destination: destination, PositionFile: filepath.Join(f.dir, "position"), Interval: time.Millisecond, Log: slog.New(slog.DiscardHandler)}
}

func (f *followed) take(_ context.Context, _ []byte, facts model.Batch) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.down {
		return errors.New("the store is down")
	}
	for _, request := range facts.Requests {
		f.copies[fmt.Sprintf("%s %d", request.Name, request.Flaws)]++
	}
	f.rejects = append(f.rejects, facts.Rejects...)
	return nil
}

func (f *followed) start(destination Destination) {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() {
		_, err := Follow(ctx, []string{f.path}, f.options(destination))
		ended <- err
	}()
	f.stop = sync.OnceValue(func() error { cancel(); return <-ended })
	f.t.Cleanup(f.mustStop)
}

func (f *followed) mustStop() {
	if err := f.stop(); err != nil {
		f.t.Fatal(err)
	}
}

func (f *followed) append(text string) {
	file := must(os.OpenFile(f.path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))
	must(file.WriteString(text))
	must(0, file.Close())
}

// await waits until the first so many events have come whole, and returns how many came more than once.
func (f *followed) await(count int) (repeats int) {
	f.t.Helper()
	testbed.Eventually(f.t, "the events", func() error {
		f.mutex.Lock()
		defer f.mutex.Unlock()
		repeats = 0
		for n := range count {
			copies := f.copies[fmt.Sprintf("c%d 0", n)]
			if repeats += copies - 1; copies == 0 {
				return fmt.Errorf("event %d is missing, and the rejects are %v", n, f.rejects)
			}
		}
		return nil
	})
	return repeats
}

func TestFollowLosesNothingThroughRotationsAndRestarts(t *testing.T) {
	for seed := range uint64(8) {
		random, f := rand.New(rand.NewPCG(seed, 0)), newFollowed(t)
		f.start(f.take)
		written := 0
		for step := range 40 {
			rotated := filepath.Join(f.dir, fmt.Sprintf("audit-2026-01-05T10-00-%02d.000.log", step))
			for range 1 + random.IntN(5) {
				line := event(written, random.IntN(3000)) + "\n"
				if written++; seed%2 == 1 {
					line = criLog([]string{strings.TrimSpace(line)})
				}
				split := random.IntN(len(line))
				f.append(line[:split])
				time.Sleep(time.Duration(random.IntN(1000)) * time.Microsecond)
				f.append(line[split:])
			}
			restarts := random.IntN(4) == 0
			if restarts {
				f.mustStop()
			}
			switch random.IntN(5) {
			case 0:
				must(0, os.Rename(f.path, rotated))
			case 1:
				must(0, os.Rename(f.path, rotated))
				must(0, os.WriteFile(rotated+".gz", []byte(gzipped(string(must(os.ReadFile(rotated))))), 0o600))
				must(0, os.Remove(rotated))
			case 2:
				must(0, os.WriteFile(fmt.Sprint(f.path, ".", step), must(os.ReadFile(f.path)), 0o600))
				must(0, os.Truncate(f.path, 0))
			}
			if restarts {
				f.start(f.take)
			}
		}
		f.await(written)
		if f.mustStop(); len(f.rejects) > 0 || len(f.copies) != written {
			t.Errorf("seed %d: %d different requests for %d events, and the rejects %v", seed, len(f.copies), written, f.rejects)
		}
	}
}

func TestFollowResumesWhereItStopped(t *testing.T) {
	f, lines := newFollowed(t), events(30, 0)
	f.append(plain(lines[:10]))
	f.start(f.take)
	f.await(10)
	f.mustStop()

	f.append(plain(lines[10:20]))
	must(0, os.WriteFile(f.path+".1.gz", []byte(gzipped(string(must(os.ReadFile(f.path))))), 0o600))
	must(0, os.WriteFile(f.path, []byte("garbage\n"+plain(lines[20:])), 0o600))
	must(0, os.WriteFile(filepath.Join(f.dir, "audit-other.log"), []byte(plain([]string{event(99, 0)})), 0o600))
	f.start(f.take)
	repeats := f.await(30)
	if f.mustStop(); repeats > 0 || len(f.copies) != 30 || len(f.rejects) != 1 || !strings.HasSuffix(f.rejects[0].Place, "audit.log:1") {
		t.Errorf("%d requests, %d repeats and the rejects %v", len(f.copies), repeats, f.rejects)
	}
}

func TestFollowKeepsDeletedFilesThroughAnOutage(t *testing.T) {
	f := newFollowed(t)
	f.down = true
	attempts := make(chan struct{})
	f.start(func(ctx context.Context, lines []byte, facts model.Batch) error {
		select {
		case attempts <- struct{}{}:
		default:
		}
		return f.take(ctx, lines, facts)
	})
	for n := range 2 {
		f.append(event(n, deliveryBytes*n) + "\n")
		<-attempts
		<-attempts
		must(0, os.Remove(f.path))
	}
	f.mutex.Lock()
	f.down = false
	f.mutex.Unlock()
	f.await(2)
}

func TestFollowRefusesASharedOrForeignPositionFile(t *testing.T) {
	f := newFollowed(t)
	f.append(event(0, 0) + "\n")
	f.start(f.take)
	f.await(1)
	if _, err := Follow(t.Context(), []string{f.path}, f.options(f.take)); err == nil || !strings.Contains(err.Error(), "another process") {
		t.Errorf("a second follower gives %v", err)
	}
	f.mustStop()
	must(0, os.WriteFile(f.options(nil).PositionFile, []byte(`{"version":2}`), 0o600))
	if _, err := Follow(t.Context(), []string{f.path}, f.options(f.take)); err == nil || !strings.Contains(err.Error(), "version 1") {
		t.Errorf("a later version gives %v", err)
	}
}

func TestReceiverRetriesSplitsAndGivesUp(t *testing.T) {
	f := newFollowed(t)
	var mutex sync.Mutex
	refusals := []int{http.StatusServiceUnavailable, http.StatusTooManyRequests}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		body := must(io.ReadAll(must(unpack.Open(r.Body))))
		switch batch, _, err := parse(t, string(body)); {
		case r.Header.Get("Authorization") != "Bearer good" || r.URL.Path != "/audit/prod":
			w.WriteHeader(http.StatusUnauthorized)
		case len(refusals) > 0:
			w.WriteHeader(refusals[0])
			refusals = refusals[1:]
		case len(body) > 5000:
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		case err != nil:
			w.WriteHeader(http.StatusBadRequest)
		default:
			must(0, f.take(r.Context(), nil, batch))
		}
	}))
	defer server.Close()
	receiver := func(token string) Destination {
		path := filepath.Join(f.dir, token)
		must(0, os.WriteFile(path, fmt.Appendf(nil, `{"current-context":"c","contexts":[{"name":"c","context":{"cluster":"c","user":"u"}}],
			"clusters":[{"name":"c","cluster":{"server":"%s/audit/prod","insecure-skip-tls-verify":true}}],"users":[{"name":"u","user":{"token":%q}}]}`, server.URL, token), 0o600))
		return must(NewReceiver(path)).Deliver
	}
	failure := func(token string) string {
		_, err := Follow(t.Context(), []string{f.path}, f.options(receiver(token)))
		return fmt.Sprint(err)
	}

	lines := events(20, 0)
	f.append(plain(lines[:7]) + `{"kind":"EventList","items":[{"a` + "\n" + plain(lines[7:]))
	if got := failure("bad"); !strings.Contains(got, "401") {
		t.Errorf("a bad token gives %s", got)
	}
	f.start(receiver("good"))
	f.await(20)
	f.mustStop()
	f.append(event(20, 6000) + "\n")
	if got := failure("good"); !strings.Contains(got, "refuses a sound line") {
		t.Errorf("a refused event gives %s", got)
	}
}
