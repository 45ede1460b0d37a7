package filelock

import (
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
)

func TestHoldersTakeTurnsAndLeaveNoFile(t *testing.T) {
	dir := t.TempDir()
	var inside atomic.Int32
	var holders errgroup.Group
	for range 40 {
		holders.Go(func() error {
			return Hold(t.Context(), filepath.Join(dir, "lock"), func() error {
				defer inside.Add(-1)
				if inside.Add(1) != 1 {
					t.Error("two hold the lock")
				}
				runtime.Gosched()
				return nil
			})
		})
	}
	if err := holders.Wait(); err != nil {
		t.Fatal(err)
	}
	if left, err := os.ReadDir(dir); len(left) > 0 || err != nil {
		t.Errorf("%v is left (%v)", left, err)
	}
}
