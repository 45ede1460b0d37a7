package status

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kubetoll/kubetoll/ingest/record"
)

func TestAFailureLastsUntilAWriteSucceedsOrItIsStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		refusal, result := errors.New("refused"), error(nil)
		watched := New(slog.New(slog.DiscardHandler)).Watch("store", record.WriterFunc(func(context.Context, []record.Record) error { return result }))
		for i, step := range []struct {
			result, want error
			wait         time.Duration
		}{{refusal, refusal, time.Second}, {nil, nil, 0}, {refusal, nil, failureMemory + 1}} {
			result = step.result
			err := watched.WriteRecords(t.Context(), nil)
			if time.Sleep(step.wait); !errors.Is(err, step.result) || !errors.Is(watched.Failure(), step.want) {
				t.Errorf("step %d: the write gave %v, and the failure is %v", i, err, watched.Failure())
			}
		}
	})
}
