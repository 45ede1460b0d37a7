package testbed

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// Process is a program that runs in the background, in a process group of its own.
type Process struct {
	command *exec.Cmd
	log     string
	exited  chan struct{}
}

// StartProcess starts command and kills it when the test ends. Its output goes
// to a file, whose end is shown if the test fails.
func StartProcess(t T, command *exec.Cmd) *Process {
	t.Helper()
	p := &Process{command: command, log: filepath.Join(t.TempDir(), "output.log"), exited: make(chan struct{})}
	log, err := os.Create(p.log)
	must(t, err)
	defer log.Close()
	if command.Stdout == nil {
		command.Stdout = log
	}
	command.Stderr, command.SysProcAttr = log, backgroundAttributes()
	must(t, command.Start())
	go func() {
		_ = command.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("the last output of %s:\n%s", p, lastLines(p.Output(), 15))
		}
	})
	return p
}

func (p *Process) String() string {
	return fmt.Sprintf("%s (process %d)", filepath.Base(p.command.Path), p.PID())
}

// PID returns the process ID.
func (p *Process) PID() int { return p.command.Process.Pid }

// Output returns all that the process has printed so far.
func (p *Process) Output() string {
	text, _ := os.ReadFile(p.log)
	return string(text)
}

// Running reports whether the process has yet to exit.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Kill sends SIGKILL to the whole process group and waits for the process to die.
func (p *Process) Kill() {
	if p.Running() {
		_ = syscall.Kill(-p.PID(), syscall.SIGKILL)
		<-p.exited
	}
}

// Stop sends SIGTERM and waits for the process to exit.
func (p *Process) Stop(t T) *os.ProcessState {
	t.Helper()
	_ = p.command.Process.Signal(syscall.SIGTERM)
	return p.Wait(t)
}

// Wait waits for the process to exit.
func (p *Process) Wait(t T) *os.ProcessState {
	t.Helper()
	Eventually(t, p.String()+" to exit", func() error {
		if p.Running() {
			return errors.New("it still runs")
		}
		return nil
	})
	return p.command.ProcessState
}

// WaitUntil is Eventually, but fails at once if the process exits.
func (p *Process) WaitUntil(t T, what string, check func() error) {
	t.Helper()
	Eventually(t, what, func() error {
		running := p.Running()
		err := check()
		if err != nil && !running {
			t.Fatalf("%s ended (%s) during the wait for %s: %v", p, p.command.ProcessState, what, err)
		}
		return err
	})
}

// WaitForOutput waits until the process has printed text.
func (p *Process) WaitForOutput(t T, text string) {
	t.Helper()
	p.WaitUntil(t, fmt.Sprintf("the output %q", text), func() error {
		if !strings.Contains(p.Output(), text) {
			return errors.New("not printed")
		}
		return nil
	})
}

// WaitForPort waits until addr accepts connections.
func (p *Process) WaitForPort(t T, addr string) {
	t.Helper()
	p.WaitUntil(t, addr+" to open", func() error { return dial(addr) })
}

// Output runs command to its end and returns its standard output. Any failure fails the test.
func Output(t T, command *exec.Cmd) string {
	t.Helper()
	result := Attempt(t, command)
	if result.ExitCode != 0 {
		t.Fatalf("%s exited with %d:\n%s", command, result.ExitCode, lastLines(result.Stdout+result.Stderr, 40))
	}
	return result.Stdout
}

// Result is what a finished command left.
type Result struct {
	Stdout, Stderr string
	ExitCode       int
}

// Attempt runs command to its end. Only a command that cannot be started fails the test.
func Attempt(t T, command *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr strings.Builder
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		must(t, err)
	}
	return Result{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
