package gather

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestThoseWhoAskTogetherOrDuringACallShareOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			asking sync.WaitGroup
			calls  [][]int
			errs   = make([]error, 7)
			odd    = errors.New("odd")
		)
		group := NewGroup[int](1)
		for i := range errs {
			asking.Go(func() {
				errs[i] = group.Do(fmt.Sprint(i%2), i, func(items []int) error {
					calls = append(calls, items)
					time.Sleep(time.Second)
					return []error{nil, odd}[i%2]
				})
			})
			// The first four come as a crowd.
			time.Sleep(time.Duration(1+i/3*500) * 100 * time.Microsecond)
		}
		asking.Wait()
		if want := [][]int{{0, 2}, {1, 3, 5}, {4, 6}}; !slices.EqualFunc(calls, want, slices.Equal) || len(group.gathering) > 0 {
			t.Errorf("the calls took %v, and %d keys are left", calls, len(group.gathering))
		}
		for i, err := range errs {
			if errors.Is(err, odd) != (i%2 == 1) {
				t.Errorf("item %d got %v", i, err)
			}
		}
	})
}
