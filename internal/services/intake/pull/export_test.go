package pull

import (
	"context"
	"testing"

	"golang.org/x/time/rate"
)

// SmallPrefix is the most objects that are listed whole.
const SmallPrefix = smallPrefix

// SmallObjectBytes is the most that is fetched ahead, and not streamed.
const SmallObjectBytes = smallObjectBytes

// LiftQuota lets a test make hours of calls at once.
func (s *Service) LiftQuota() { s.logsQuota = rate.Inf }

// Poller returns one poll of the first source, as Keep makes them.
func (s *Service) Poller(t *testing.T) func(context.Context) error {
	j := s.newJob(s.Config().Sources[0], func(int) {})
	t.Cleanup(j.close)
	return func(ctx context.Context) error { _, err := j.poll(ctx); return err }
}
