package usage

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
	"github.com/kubetoll/kubetoll/internal/testbed/storetest"
)

func (r *rig) writeTo(cluster string, requests []model.Request) {
	r.T.Helper()
	r.Must(r.store.Write(r.T.Context(), model.Batch{Cluster: cluster, Requests: requests}))
}

func (r *rig) worker(id uint64) *refresher {
	w := newRefresher(r.Service)
	w.team.self.ID = id
	r.Must(r.store.Fleet().Announce(r.T.Context(), w.team.self))
	return w
}

// catchUp makes passes and turns until nothing is due.
func (r *rig) catchUp(workers ...*refresher) {
	r.T.Helper()
	for _, w := range workers {
		for busy := true; busy; {
			r.Must(w.pass(r.T.Context()))
			busy = w.takeTurns(r.T.Context())
		}
	}
}

func TestClustersThatShareRoundsGetTheUsageThatEachWouldAlone(t *testing.T) {
	t.Parallel()
	start := script.Instant("2025-03-31 22:30")
	requests := stretchedRecording(t, start)
	together, alone := newRig(t, start+30*model.Day), newRig(t, start+30*model.Day)
	background := together.worker(1)
	together.catchUp(background)
	random := rand.New(rand.NewPCG(3, 3))
	for cluster := range 5 {
		// Each has some of the same requests, with watches that cross hours. The first has slots too large to share.
		name := fmt.Sprint("c", cluster)
		own := slices.DeleteFunc(slices.Clone(requests), func(model.Request) bool { return random.IntN(4) > 0 })
		if cluster == 0 {
			own = append(own, script.SteadyRequests(start+model.Hour, smallSlotFacts, model.Second/10)...)
		}
		together.writeTo(name, own)
		alone.writeTo(name, own)
		// Counting each fact many times over makes every slot too large to be held.
		alone.Ask(fmt.Sprintf("INSERT INTO changes (grain, cluster, start, facts, kinds) SELECT grain, cluster, start, %d, kinds FROM changes WHERE cluster = '%s'", smallSlotFacts, name))
		alone.Must(alone.Settle(t.Context(), name))
	}
	together.catchUp(background)
	together.Expect(storetest.UsageDigest, alone.Ask(storetest.UsageDigest))
}

func TestABacklogHoldsUpNoOtherCluster(t *testing.T) {
	t.Parallel()
	now := model.MicrosOf(time.Now())
	r := newRig(t, now)
	w := r.worker(1)
	r.catchUp(w)
	const hours = turnShare/slotEffort + 50
	r.writeTo("behind", script.SteadyRequests(now-(hours+5)*model.Hour, hours, model.Hour))
	r.writeTo("behind", script.SteadyRequests(now, 1, 0))
	r.writeTo("live", script.SteadyRequests(now, 2, 1))
	r.Must(w.pass(t.Context()))
	r.Expect(fmt.Sprintf("SELECT sum(request_millionths) / 1e6 FROM current_usage WHERE quarter >= %d", now.Floor(model.Hour)/model.Second), "3")

	// Its next turn would finish it, but one that has waited longer goes first, and both share the round.
	r.writeTo("late", script.SteadyRequests(now-9*model.Day, 150, model.Hour))
	r.Must(w.pass(t.Context()))
	w.takeTurns(t.Context())
	r.Expect("SELECT sum(requests) FROM usage_hourly WHERE cluster = 'late'", "150")
	r.catchUp(w)
	r.Expect(storetest.TotalRequests, fmt.Sprint(hours+153))
}

func TestAWorkerLeavesABacklogToTheCommandThatClaimsIt(t *testing.T) {
	t.Parallel()
	now := model.MicrosOf(time.Now()).Floor(model.Hour) + 10*model.Minute
	r := newRig(t, now)
	w := r.worker(1)
	r.catchUp(w)
	claim := func() func() {
		release := r.Claim(t.Context(), "imported")
		testbed.Eventually(t, "the claim", func() error {
			if r.Ask("SELECT count() FROM workers FINAL WHERE notEmpty(claims) AND NOT stopped") == "0" {
				return errors.New("it is not stored")
			}
			return nil
		})
		return release
	}
	release := claim()
	r.writeTo("imported", append(script.SteadyRequests(now-9*model.Day, 20, model.Hour), script.SteadyRequests(now, 1, 0)...))
	r.writeTo("other", script.SteadyRequests(now-9*model.Day, 300, model.Second))
	r.catchUp(w)
	r.Expect(storetest.TotalRequests, "301")
	release()
	r.catchUp(w)
	r.Expect(storetest.TotalRequests, "321")

	// One that reads a pipe may never come to settle.
	defer claim()()
	r.writeTo("imported", script.SteadyRequests(now-5*model.Day, 4, model.Hour))
	r.catchUp(w)
	r.Expect(storetest.TotalRequests, "321")
	r.Clock += longFloodRest
	r.catchUp(w)
	r.Expect(storetest.TotalRequests, "325")
}

func TestAnIdleClusterIsNotLookedAtUntilItsHourEnds(t *testing.T) {
	t.Parallel()
	now := model.MicrosOf(time.Now()).Floor(model.Hour) + model.Minute/2
	r := newRig(t, now)
	w := r.worker(1)
	r.write(script.SteadyRequests(now, 3, 1))
	r.catchUp(w)
	r.Clock += model.Hour - model.Minute
	r.catchUp(w)

	r.Ask("RENAME TABLE changes TO unreachable")
	r.Clock += model.Second
	r.catchUp(w)
	r.Ask("RENAME TABLE unreachable TO changes")
	const liveHours = "SELECT countIf(live) FROM current_runs WHERE grain = 'hour'"
	r.Expect(liveHours, "1")
	r.Clock += 5 * model.Minute
	r.catchUp(w)
	r.Expect(liveHours, "0")

	// New rules reach it without a new fact.
	r.Must(r.store.SaveConfig(t.Context(), model.Config{Shared: []string{"system:serviceaccount:ops:*"}}))
	r.Clock += model.Minute
	r.catchUp(w)
	r.Expect("SELECT DISTINCT namespace FROM usage_hourly WHERE requests > 0", "web")
}

func TestWorkersDivideTheClustersAndTakeOverFromOneThatStops(t *testing.T) {
	t.Parallel()
	start := script.Instant("2025-03-14 09:00")
	r := newRig(t, start+model.Day)
	workers := []*refresher{r.worker(1), r.worker(2), r.worker(3)}
	// However slow the test, they have not been silent.
	r.Ask("INSERT INTO workers (id, attribution, seen, stopped) SELECT id, attribution, now() + 3600, false FROM workers")
	const clusters = 12
	arrive := func(at model.Micros) {
		batches := make([]model.Batch, clusters)
		for i := range batches {
			batches[i] = model.Batch{Cluster: fmt.Sprint("c", i), Requests: script.SteadyRequests(at, 1, 0)}
		}
		r.Must(r.store.Write(t.Context(), batches...))
	}
	arrive(start)
	r.catchUp(workers...)
	r.Expect("SELECT uniqExact(run), sum(request_millionths) / 1e6 FROM usage", fmt.Sprint(clusters, "\t", clusters))
	if shares := []int{len(workers[0].agendas), len(workers[1].agendas), len(workers[2].agendas)}; slices.Min(shares) == 0 || shares[0]+shares[1]+shares[2] != clusters {
		t.Errorf("the workers have %v clusters", shares)
	}

	arrive(start + model.Hour)
	r.catchUp(workers[:2]...)
	r.Expect(storetest.TotalRequests, fmt.Sprint(2*clusters-len(workers[2].agendas)))
	r.Ask("ALTER TABLE workers DELETE WHERE id = 3 SETTINGS mutations_sync = 1")
	r.Ask(fmt.Sprintf("INSERT INTO workers (id, attribution, seen, stopped) VALUES (3, %d, now() - 16, false)", model.AttributionVersion))
	r.catchUp(workers[:2]...)
	r.Expect(storetest.TotalRequests, fmt.Sprint(2*clusters))
}

func TestAWorkerThatComesMovesOnlyTheClustersThatItTakes(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		var workers []model.Worker
		for _, id := range rapid.SliceOfNDistinct(rapid.Uint64(), 2, 6, rapid.ID).Draw(t, "IDs") {
			workers = append(workers, model.Worker{ID: id, Attribution: rapid.Uint32Range(1, 2).Draw(t, "version")})
		}
		cluster, owners := rapid.String().Draw(t, "cluster"), 0
		for i, worker := range workers {
			if !teamOf(worker, workers).owns(cluster) {
				continue
			}
			owners++
			if i > 0 && !teamOf(worker, workers[1:]).owns(cluster) || slices.ContainsFunc(workers, func(w model.Worker) bool { return w.Attribution > worker.Attribution }) {
				t.Fatalf("%+v should not own it", worker)
			}
		}
		if owners != 1 {
			t.Fatalf("it has %d owners", owners)
		}
	})
}

func TestAFloodPutsOffACluster(t *testing.T) {
	t.Parallel()
	const start = 1000 * model.Second
	for _, c := range []struct {
		flooded     bool
		after       model.Micros
		quick, turn bool
	}{
		{false, 0, true, true}, {true, floodRest - 1, false, false}, {true, floodRest, true, false}, {true, longFloodRest, true, true},
	} {
		a := agenda{quick: task{true, 0, start}, backlog: task{true, 0, start}, passedAt: start, flooded: c.flooded}
		if _, taken := a.takeQuick("prod", start+c.after); taken.exists != c.quick || a.wantsTurn(start+c.after) != c.turn {
			t.Errorf("%+v: the agenda is %+v", c, a)
		}
	}
}
