package testbed

import "syscall"

// A test that times out runs no cleanups, so the kernel has to stop its services.
func backgroundAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
