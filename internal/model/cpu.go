package model

import "slices"

// CPUFault is a way in which a process's CPU counter fails.
type CPUFault string

// The faults of a CPU counter. The values are stored.
const (
	CPUReset   CPUFault = "reset"
	CPUStalled CPUFault = "stalled"
	CPUMissing CPUFault = "missing"
)

// CPUStall is how long the counter of a running apiserver or etcd cannot stand still. It counts hundredths of a second.
const CPUStall = 8 * Second

// Warning says what happened to a component's counter, and what follows.
func (f CPUFault) Warning(of Component) string {
	happened := map[CPUFault]string{CPUReset: "began again", CPUStalled: "stood still", CPUMissing: "is missing"}[f]
	name := "the " + string(of)
	if of == Etcd {
		name = string(of)
	}
	return "process_cpu_seconds_total of " + name + " " + happened + "; for that time its CPU is modelled"
}

// CPUFit says how the CPU that requests were charged compares with the CPU that was measured. All figures are seconds.
type CPUFit struct {
	// Covered is the time for which the apiservers' CPU was measured, and EtcdCovered that for etcd's.
	Covered     float64 `json:"covered,omitempty"`
	EtcdCovered float64 `json:"etcd_covered,omitempty"`
	// Measured is what they used in that time. Explained is the part charged to requests, and the rest is the platform's.
	Measured  float64 `json:"measured,omitempty"`
	Explained float64 `json:"explained,omitempty"`
	// Fitted is the part that lay in whole windows between two scrapes, and Misfit sums how far the fit was off in each.
	Fitted float64 `json:"fitted,omitempty"`
	Misfit float64 `json:"misfit,omitempty"`
	// Warnings are of counters that failed, each once.
	Warnings []string `json:"warnings,omitempty"`
}

// Add adds another period or cluster.
func (f *CPUFit) Add(other CPUFit) {
	f.Covered, f.EtcdCovered = f.Covered+other.Covered, f.EtcdCovered+other.EtcdCovered
	f.Measured, f.Explained = f.Measured+other.Measured, f.Explained+other.Explained
	f.Fitted, f.Misfit = f.Fitted+other.Fitted, f.Misfit+other.Misfit
	f.Warnings = slices.Compact(slices.Sorted(slices.Values(slices.Concat(f.Warnings, other.Warnings))))
}

// Closeness is 1 if the fit met the measured CPU in every window, and 0 if it explains nothing or nothing was fitted.
func (f *CPUFit) Closeness() float64 {
	if f.Fitted == 0 {
		return 0
	}
	return max(0, 1-f.Misfit/f.Fitted)
}
