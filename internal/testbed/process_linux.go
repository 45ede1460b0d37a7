package testbed

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A test that times out runs no cleanups, so the kernel has to stop its services.
func backgroundAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// CPU returns the CPU time that the process has used. Its CPU clock counts nanoseconds, where /proc counts ticks.
func (p *Process) CPU(t T) time.Duration {
	t.Helper()
	const scheduledTime = 2
	var used unix.Timespec
	must(t, unix.ClockGettime(^int32(p.PID())<<3|scheduledTime, &used))
	return time.Duration(used.Nano())
}
