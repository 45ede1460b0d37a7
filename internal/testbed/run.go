package testbed

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
)

// Run lets a program that is no test, such as a benchmark, use the test bed.
// It calls work, stops what work started, and returns the first Fatalf as an error.
func Run(work func(t T)) error {
	var s script
	s.do(func() { work(&s) })
	for _, cleanup := range slices.Backward(s.cleanups) {
		s.do(cleanup)
	}
	return s.err
}

type script struct {
	mu       sync.Mutex
	cleanups []func()
	err      error
}

// do gives step a goroutine of its own, for Fatalf to end.
func (s *script) do(step func()) {
	var done sync.WaitGroup
	done.Go(step)
	done.Wait()
}

func (*script) Helper() {}

func (*script) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func (s *script) Cleanup(cleanup func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanups = append(s.cleanups, cleanup)
}

func (s *script) Fatalf(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.err = fmt.Errorf(format, args...)
	}
	runtime.Goexit()
}

func (s *script) Failed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err != nil
}

func (s *script) TempDir() string {
	dir, err := os.MkdirTemp("", "kubetoll-")
	must(s, err)
	s.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}
