package intake

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// flakySink fails every other write.
type flakySink struct {
	writes, rows int
	posts        int64
}

func (s *flakySink) Write(_ context.Context, batches ...model.Batch) error {
	if s.writes++; s.writes%2 == 1 {
		return errors.New("no store")
	}
	for _, refused := range batches[0].Refused {
		s.rows, s.posts = s.rows+1, s.posts+refused.Posts
	}
	return nil
}

func TestRefusalsAreCountedOnceInBoundedRows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var refusals Refusals
		for i := range 1000 {
			refusals.Add(model.RefusedPosts{Cluster: fmt.Sprint("guess-", i), Status: 401, Posts: 1})
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var sink flakySink
		refusals.HandOn(ctx, &sink)
		if sink.posts != 1000 || sink.rows != maxRefusalKinds+1 || sink.writes != 2 {
			t.Errorf("%d posts were stored as %d rows in %d writes", sink.posts, sink.rows, sink.writes)
		}
	})
}
