package store

import (
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
)

func TestRejectsThatAreNotNamedAreCounted(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *Store) {
		writeTwice(t, s, model.Batch{Rejects: []model.Reject{
			{Place: "a.log:1", Reason: "not an audit event"},
			{Place: "a.log", Reason: "50 more events are unreadable, beyond the 10000 that are named"},
		}})
		counts, err := s.RejectCounts(t.Context())
		if err != nil || len(counts) != 1 || counts[0].Unreadable != 51 {
			t.Errorf("got %+v and %v, want 51 unreadable", counts, err)
		}
	})
}
