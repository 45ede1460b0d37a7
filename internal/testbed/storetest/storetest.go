// Package storetest gives a test an empty store, and short ways to ask it.
package storetest

import (
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed"
	"github.com/kubetoll/kubetoll/store"
)

// Queries that many tests ask.
const (
	UsageDigest   = "SELECT count(), sum(cityHash64(*)) FROM usage_hourly"
	TotalRequests = "SELECT sum(requests) FROM usage_hourly"
)

// Base is a database of the test's own, and a clock that the test sets.
type Base struct {
	T     *testing.T
	Clock model.Micros
	dsn   string
}

// Open returns an empty database's store, which is closed when the test ends.
func Open(t *testing.T, now model.Micros) (*Base, *store.Store) {
	t.Helper()
	b := &Base{T: t, Clock: now}
	var s *store.Store
	b.dsn = testbed.MigratedClickHouse(t, func(dsn string) {
		var err error
		s, err = store.Open(t.Context(), dsn)
		b.Must(err)
	})
	t.Cleanup(func() { _ = s.Close() })
	return b, s
}

// Now reads the Clock.
func (b *Base) Now() time.Time { return b.Clock.Time() }

func (b *Base) Must(err error) {
	b.T.Helper()
	if err != nil {
		b.T.Fatal(err)
	}
}

func (b *Base) Ask(query string) string {
	b.T.Helper()
	answer, err := testbed.QueryHTTP(b.dsn, query)
	b.Must(err)
	return answer
}

func (b *Base) Expect(query, want string) {
	b.T.Helper()
	if got := b.Ask(query); got != want {
		b.T.Errorf("%s gives %q, want %q", query, got, want)
	}
}
