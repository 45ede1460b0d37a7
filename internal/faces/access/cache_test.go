package access

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheCacheShowsAnOldAnswerWhileItFetchesANewOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, life := newCache(newLine(1)), lifetime{fresh: time.Minute, usable: time.Hour}
		var fetches atomic.Int64
		expect := func(after time.Duration, query string, want int64) {
			t.Helper()
			time.Sleep(after)
			got, _ := cached(t.Context(), c, life, query, func(_ context.Context, query string) (int64, error) {
				if query == "failing" {
					return -fetches.Add(1), errors.New("no store")
				}
				return fetches.Add(1), nil
			})
			if synctest.Wait(); got != want {
				t.Errorf("%q after %s is answer %d, want %d", query, after, got, want)
			}
		}
		expect(0, "a", 1)
		expect(time.Second, "a", 1)
		expect(time.Minute, "a", 1)
		expect(0, "a", 2)
		expect(2*time.Hour, "a", 3)
		expect(0, "failing", 0)
		expect(0, "failing", 0)
		expect(0, "b", 6)
	})
}
