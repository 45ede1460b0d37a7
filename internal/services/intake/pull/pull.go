// Package pull reads audit logs from where a provider keeps them: log groups, buckets, subscriptions and topics.
//
// A reader moves a checkpoint, or acknowledges a message, only once the store has what came before. The store
// keeps each request once, so whatever goes wrong is mended by reading again.
package pull

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/intake"
)

// No call to a provider, and no wait for its next bytes, takes longer.
const callTimeout = 3 * time.Minute

// Options are what a Service stands on.
type Options struct {
	Store  model.Pulls
	Writer *intake.Writer
	// Bills may be nil, and then no object is taken for a billing export.
	Bills  Bills
	Config func() *model.Config
	// Getenv gives the addresses of emulators, and the secrets that sources name.
	Getenv func(string) string
	Now    func() time.Time
	Log    *slog.Logger
}

// Service reads the configured sources.
type Service struct {
	Options
	logsQuota rate.Limit
}

// New returns a Service.
func New(options Options) *Service { return &Service{options, callsPerSecond} }

// Outcome is how reading one source went.
type Outcome struct {
	model.SourceStatus
	// Clusters count the requests that were written, copies included.
	Clusters []intake.Tally
}

// Once reads every source up to now, side by side, whether or not another process holds it. One's failure leaves the
// others read. progress is told of each number of bytes, concurrently.
func (s *Service) Once(ctx context.Context, progress func(bytes int)) ([]Outcome, error) {
	sources := s.Config().Sources
	outcomes, failures := make([]Outcome, len(sources)), make([]error, len(sources))
	var reading sync.WaitGroup
	for i, source := range sources {
		reading.Go(func() {
			j := s.newJob(source, progress)
			defer j.close()
			j.thorough = true
			if _, err := j.poll(ctx); err != nil {
				failures[i] = fmt.Errorf("%s: %w", source.Name(), err)
			}
			outcomes[i] = Outcome{j.status, j.router.Tallies()}
		})
	}
	reading.Wait()
	return outcomes, errors.Join(failures...)
}
