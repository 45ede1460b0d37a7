package usage

import (
	"context"
	"log/slog"
	"testing"

	"github.com/kubetoll/kubetoll/internal/ground/config"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed/storetest"
)

// rig is the service over an empty store, whose cluster is "prod".
type rig struct {
	*storetest.Base
	*Service
}

func newRig(t *testing.T, now model.Micros) *rig {
	t.Helper()
	base, s := storetest.Open(t, now)
	inForce, err := config.PutInForce(t.Context(), s, nil)
	base.Must(err)
	return &rig{base, New(s, inForce, func(context.Context, ...string) error { return nil }, base.Now, slog.New(slog.DiscardHandler), Progress{})}
}

func (r *rig) write(requests []model.Request) {
	r.T.Helper()
	r.Must(r.store.Write(r.T.Context(), model.Batch{Cluster: "prod", Requests: requests}))
}

func (r *rig) settleAll() {
	r.T.Helper()
	r.Must(r.Settle(r.T.Context()))
}

func (r *rig) redo(choice slotChoice) outcome {
	r.T.Helper()
	done := r.newLane(1<<20).recompute(r.T.Context(), []job{jobFrom("prod", 0, 0, choice)})["prod"]
	r.Must(done.err)
	return done
}

func (r *rig) pacedPass() outcome { return r.redo(quickSlots) }
