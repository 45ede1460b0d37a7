// Package servicetest wires the services to an empty store, for their tests.
package servicetest

import (
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
	"github.com/kubetoll/kubetoll/internal/testbed/storetest"
)

// Rig is the services over a store whose cluster is "prod".
type Rig struct {
	*storetest.Base
	*services.Set
}

// New returns a Rig whose clock shows now.
func New(t *testing.T, now model.Micros) *Rig {
	t.Helper()
	base, s := storetest.Open(t, now)
	set, err := services.New(t.Context(), s, services.Options{Now: base.Now})
	base.Must(err)
	return &Rig{base, set}
}

// Settled returns a Rig whose usage holds the requests.
func Settled(t *testing.T, requests []model.Request) *Rig {
	t.Helper()
	r := New(t, model.LatestTime)
	r.Write(requests)
	r.Settle()
	return r
}

func (r *Rig) Write(requests []model.Request) {
	r.T.Helper()
	r.Must(r.Writer.Write(r.T.Context(), model.Batch{Cluster: "prod", Requests: requests}))
}

func (r *Rig) Settle() {
	r.T.Helper()
	r.Must(r.Usage.Settle(r.T.Context()))
}
