package model

import "time"

// SizeInput names a figure that sizing starts from.
type SizeInput string

// The inputs of sizing. Counts and rates are the peaks of a period.
const (
	Nodes          SizeInput = "nodes"
	Pods           SizeInput = "pods"
	Services       SizeInput = "services"
	ConfigMaps     SizeInput = "configmaps"
	Deployments    SizeInput = "deployments"
	StatefulSets   SizeInput = "statefulsets"
	DaemonSets     SizeInput = "daemonsets"
	Jobs           SizeInput = "jobs"
	AllObjects     SizeInput = "objects"
	DataSize       SizeInput = "data_size"
	RequestRate    SizeInput = "requests_per_second"
	SchedulingRate SizeInput = "schedulings_per_second"
	WriteRate      SizeInput = "writes_per_second"
)

// SizeInputs lists every input.
func SizeInputs() []SizeInput {
	return []SizeInput{
		Nodes, Pods, Services, ConfigMaps, Deployments, StatefulSets, DaemonSets, Jobs,
		AllObjects, DataSize, RequestRate, SchedulingRate, WriteRate,
	}
}

// Unit is what the input is measured in.
func (i SizeInput) Unit() MeasureUnit {
	switch i {
	case DataSize:
		return InBytes
	case RequestRate, SchedulingRate, WriteRate:
		return InPerSecond
	}
	return InCount
}

// SizeSource is where an input came from.
type SizeSource string

// The sources of an input.
const (
	FromPlan      SizeSource = "planned"
	FromMetrics   SizeSource = "metrics"
	FromInventory SizeSource = "inventory"
	FromAuditLog  SizeSource = "audit log"
	FromOthers    SizeSource = "sum of the counts"
	FromNowhere   SizeSource = "unknown"
)

// SizeFigure is an input's value. An unknown one counts as zero.
type SizeFigure struct {
	Input  SizeInput  `json:"input"`
	Amount Measure    `json:"amount"`
	Source SizeSource `json:"source"`
}

// SizePlan changes what sizing starts from. The zero value sizes the cluster as it was observed.
type SizePlan struct {
	// Planned figures take the place of observed ones.
	Planned map[SizeInput]float64
	// HeadroomPercent is added to each formula. Nil means DefaultHeadroomPercent.
	HeadroomPercent *float64
}

// DefaultHeadroomPercent is added to each formula, unless a plan says otherwise.
const DefaultHeadroomPercent = 50

// Size is the resources that each replica of a control plane should have.
type Size struct {
	// Cluster, From and To are zero if nothing was observed.
	Cluster         string          `json:"cluster,omitempty"`
	From            time.Time       `json:"from,omitzero"`
	To              time.Time       `json:"to,omitzero"`
	HeadroomPercent float64         `json:"headroom_percent"`
	Inputs          []SizeFigure    `json:"inputs"`
	Components      []ComponentSize `json:"components"`
	// Teams has the largest first.
	Teams []TeamSize `json:"teams"`
}

// ComponentSize is one component's resources.
type ComponentSize struct {
	Component Component `json:"component"`
	CPU       Allowance `json:"cpu"`
	Memory    Allowance `json:"memory"`
	// IOPS is set for etcd.
	IOPS *Allowance `json:"iops,omitempty"`
	// Undersized lists the signs that the component has too little, such as "request p99 1.4 s, over 1 s".
	Undersized []string `json:"undersized"`
}

// Allowance is how one resource of one component is sized.
type Allowance struct {
	// Formula gives Minimum. Both are empty where there is only a floor.
	Formula string   `json:"formula,omitempty"`
	Minimum *Measure `json:"minimum"`
	Floor   *Measure `json:"floor"`
	// Recommended is the larger of Minimum with headroom and Floor, rounded up.
	Recommended Measure `json:"recommended"`
	// Actual is the peak use of the busiest replica, where it is scraped.
	Actual *Measure `json:"actual"`
}

// TeamSize is a team's part of what is recommended for all four components together.
type TeamSize struct {
	Team   string  `json:"team"`
	CPU    Measure `json:"cpu"`
	Memory Measure `json:"memory"`
	IOPS   Measure `json:"iops"`
	// UsedCPU is the cores of all apiservers and etcd members that the team kept busy, on average.
	UsedCPU Measure `json:"used_cpu"`
}
