package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

// Linux counts a process's CPU time in hundredths of a second.
const ticksPerSecond = 100

// cpuOf returns the CPU-seconds that a running process has used.
func (b *bench) cpuOf(pid int) float64 {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	b.must(err)
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	return (b.number(fields[11]) + b.number(fields[12])) / ticksPerSecond
}

func cpuOfExited(state *os.ProcessState) float64 {
	return (state.UserTime() + state.SystemTime()).Seconds()
}

// cpuOfWork returns the CPU-seconds that this process spends on work, its garbage collection included.
func (b *bench) cpuOfWork(work func()) float64 {
	var before, after syscall.Rusage
	b.must(syscall.Getrusage(syscall.RUSAGE_SELF, &before))
	work()
	b.must(syscall.Getrusage(syscall.RUSAGE_SELF, &after))
	return float64(after.Utime.Nano()+after.Stime.Nano()-before.Utime.Nano()-before.Stime.Nano()) / 1e9
}

// peakMB returns a process's greatest resident memory so far, or zero once it has gone.
func (b *bench) peakMB(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if peak := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status); peak != nil {
		return b.number(string(peak[1])) * 1024 / 1e6
	}
	return 0
}

// cost is what a command used, without the engine.
type cost struct{ wall, cpu, peakMB float64 }

// measure runs a command that must succeed.
func (b *bench) measure(command *exec.Cmd) (used cost) {
	began := time.Now()
	process := testbed.StartProcess(b, command)
	for process.Running() {
		used.peakMB = max(used.peakMB, b.peakMB(process.PID()))
		time.Sleep(10 * time.Millisecond)
	}
	used.wall, used.cpu = time.Since(began).Seconds(), cpuOfExited(command.ProcessState)
	if !command.ProcessState.Success() {
		b.Fatalf("%s: %s", command, process.Output())
	}
	return used
}

// engine is a fresh ClickHouse for one contestant.
type engine struct {
	*testbed.ClickHouseServer
	b        *bench
	startCPU float64
}

const database = "bench"

func (b *bench) startEngine() *engine {
	e := &engine{ClickHouseServer: testbed.StartClickHouse(b, ""), b: b}
	e.Query(b, "CREATE DATABASE "+database)
	return e
}

func (e *engine) ask(statement string) string {
	answer, err := testbed.QueryHTTP(e.HTTPDSN(database), statement)
	e.b.must(err)
	return answer
}

// kubetoll returns the binary, set to this engine, with its tables made.
func (e *engine) kubetoll() *testbed.CLI {
	cli := testbed.Kubetoll(e.b)
	cli.Env = append(cli.Env, "KUBETOLL_CLICKHOUSE="+e.HTTPDSN(database))
	cli.Run("recompute")
	return cli
}

func (e *engine) startCounting() { e.startCPU = e.b.cpuOf(e.PID(e.b)) }

// cpuWhenIdle waits for running merges, and returns the CPU-seconds since startCounting.
func (e *engine) cpuWhenIdle() float64 {
	for e.ask("SELECT count() FROM system.merges") != "0" {
		time.Sleep(500 * time.Millisecond)
	}
	return e.b.cpuOf(e.PID(e.b)) - e.startCPU
}

// cpuWhenMerged first merges a table whole, since a short run would end before its merges were due.
func (e *engine) cpuWhenMerged(table string) float64 {
	e.ask("OPTIMIZE TABLE " + table + " FINAL")
	return e.cpuWhenIdle()
}
