package finance

import (
	"context"
	"slices"
	"sync"

	"github.com/kubetoll/kubetoll/internal/model"
)

// together calls do for each of count clusters or months, many side by side, so that they share their queries.
// It returns each one's failure, which stops no other. progress may be nil.
func (s *Service) together(ctx context.Context, count int, progress func(done, total int), do func(ctx context.Context, i int) error) []error {
	ctx = s.store.Fleet().Sharing(ctx)
	failures, done := make([]error, count), 0
	for some := range slices.Chunk(failures, model.ClustersAtOnce) {
		var work sync.WaitGroup
		for i := range some {
			work.Go(func() { some[i] = do(ctx, done+i) })
		}
		work.Wait()
		if done += len(some); progress != nil {
			progress(done, count)
		}
	}
	return failures
}
