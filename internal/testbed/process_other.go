//go:build !linux

package testbed

import (
	"syscall"
	"time"
)

func backgroundAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// CPU fails the test: only Linux lets one process read another's CPU clock.
func (p *Process) CPU(t T) time.Duration {
	t.Helper()
	t.Fatalf("test bed: the CPU time of %s can be measured only on Linux", p)
	return 0
}
