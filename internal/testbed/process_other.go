//go:build !linux

package testbed

import "syscall"

func backgroundAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
