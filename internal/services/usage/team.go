package usage

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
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
)

// team is the workers that divide the clusters between them. Two that disagree for a moment only repeat each other's work.
type team struct {
	self    model.Worker
	members []uint64
}

// teamOf leaves all clusters to the workers of the newest attribution.
func teamOf(self model.Worker, running []model.Worker) team {
	running = append(slices.Clone(running), self)
	newest := slices.MaxFunc(running, func(a, b model.Worker) int { return cmp.Compare(a.Attribution, b.Attribution) }).Attribution
	t := team{self: self}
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
