package store

import (
	"fmt"
	"sync"
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

func TestClustersThatShareAQueryGetOnlyTheirOwnRows(t *testing.T) {
	t.Parallel()
	s := openStore(t, testbed.ClickHouseHTTP(t))
	// Only the even clusters have an hour.
	mustExec(t, s, fmt.Sprintf("INSERT INTO changes (grain, cluster, start, facts, kinds) SELECT 'hour', toString(2 * number), 7200 * number, 1, %d FROM numbers(10)", model.RequestFacts))
	ctx := s.Fleet().Sharing(t.Context())
	var asking sync.WaitGroup
	for i := range model.Micros(20) {
		asking.Go(func() {
			var want model.Interval
			if i%2 == 0 {
				want = model.Interval{From: i * model.Hour, To: (i + 1) * model.Hour}
			}
			if got, err := s.Fleet().RequestHours(ctx, fmt.Sprint(int(i))); got != want || err != nil {
				t.Errorf("cluster %d has %v, %v", int(i), got, err)
			}
		})
	}
	asking.Wait()
}
