package usage

import (
	"cmp"
	"context"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/kubetoll/kubetoll/internal/ground/pause"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	announceEvery = 3 * time.Second
	// A worker that has not been heard from for this long has died.
	workerSilence = 15 * time.Second
	// sharedChores is divided like a cluster, and no cluster has that name.
	sharedChores = ""
	// A command that is done sooner than this need not tell the workers.
	claimAfter = 500 * time.Millisecond
)

// team is the workers that divide the clusters between them. Two that disagree for a moment only repeat each other's work.
type team struct {
	self    model.Worker
	members []uint64
	// claimed are the clusters that a command is settling.
	claimed []string
}

// teamOf leaves all clusters to the workers of the newest attribution.
func teamOf(self model.Worker, running []model.Worker) team {
	t := team{self: self}
	for _, command := range running {
		t.claimed = append(t.claimed, command.Claims...)
	}
	running = append(slices.DeleteFunc(slices.Clone(running), func(worker model.Worker) bool { return len(worker.Claims) > 0 }), self)
	newest := slices.MaxFunc(running, func(a, b model.Worker) int { return cmp.Compare(a.Attribution, b.Attribution) }).Attribution
	for _, worker := range running {
		if worker.Attribution == newest {
			t.members = append(t.members, worker.ID)
		}
	}
	t.members = slices.Compact(slices.Sorted(slices.Values(t.members)))
	return t
}

// owns gives a cluster to the member that it hashes highest with, so that one who comes or goes moves no other's clusters.
func (t team) owns(cluster string) bool {
	score := func(member uint64) uint64 {
		return xxhash.Sum64(binary.LittleEndian.AppendUint64([]byte(cluster), member))
	}
	return len(t.members) > 0 && t.self.ID == slices.MaxFunc(t.members, func(a, b uint64) int { return cmp.Compare(score(a), score(b)) })
}

// Claim tells the workers that this process will settle some clusters, so that they put off those backlogs until it is released.
func (s *Service) Claim(ctx context.Context, clusters ...string) (release func()) {
	ctx, stop := context.WithCancel(ctx)
	var announcing sync.WaitGroup
	announcing.Go(func() {
		if len(clusters) > 0 && pause.For(ctx, claimAfter) {
			s.keepAnnounced(ctx, model.Worker{ID: rand.Uint64(), Claims: clusters})
		}
	})
	return func() {
		stop()
		announcing.Wait()
	}
}

// keepAnnounced runs apart from the passes, since a long one must not look like a death.
func (s *Service) keepAnnounced(ctx context.Context, self model.Worker) {
	pause.Every(ctx, announceEvery, func() {
		if err := s.store.Fleet().Announce(ctx, self); err != nil && ctx.Err() == nil {
			s.log.Debug("could not announce this worker", "error", err)
		}
	})
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	self.Stopped = true
	_ = s.store.Fleet().Announce(leaving, self) // Otherwise the others notice the silence.
}
