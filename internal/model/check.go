package model

// Check is one of doctor's answers.
type Check struct {
	Name string `json:"check"`
	// Cluster is empty for a check of the installation.
	Cluster string     `json:"cluster"`
	Level   CheckLevel `json:"level"`
	Detail  string     `json:"detail"`
	// Advice says what to do, and is empty if all is well.
	Advice string `json:"advice"`
}

// CheckLevel is how a check came out.
type CheckLevel string

// A warning means that the bill is rougher or less complete than it could be, and a failure that something does not work.
const (
	CheckOK   CheckLevel = "ok"
	CheckWarn CheckLevel = "warn"
	CheckFail CheckLevel = "fail"
)

// StoreStatus describes ClickHouse. The sizes are zero if the account may not see them.
type StoreStatus struct {
	Version               string
	FreeBytes, TotalBytes uint64
	// FactBytes is the space that facts take now.
	FactBytes float64
	// FactGrowth and UsageGrowth are the bytes that a day has added of late.
	FactGrowth, UsageGrowth float64
}
