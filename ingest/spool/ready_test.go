package spool_test

import (
	"os"
	"testing"
	"testing/synctest"
	"time"
)

func TestReadinessFollowsTheDiskWithoutAnyPost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		s := open(t, dir, 1<<30)
		if err := s.Ready(); err != nil {
			t.Fatal(err)
		}
		// A folder that is not empty could not be removed, so the probe has left nothing.
		if err := os.Remove(dir + "/name"); err != nil || os.Remove(dir) != nil {
			t.Fatalf("the folder cannot be removed: %v", err)
		}
		for range 3 {
			if time.Sleep(time.Minute); s.Ready() == nil {
				t.Fatal("a spool that cannot be written is ready")
			}
		}
		if err := os.Mkdir(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		if time.Sleep(time.Minute); s.Ready() != nil {
			t.Errorf("it does not recover: %v", s.Ready())
		}
	})
}
