package model

// UsageVersion names one cluster's UTC day of usage.
type UsageVersion struct {
	Cluster string `json:"cluster"`
	Date    Date   `json:"date"`
	// Version changes whenever the day's usage, or who pays for it, may have.
	Version string `json:"version"`
}

// HourlyUsage is a day's usage by every dimension, without costs, which move until the month is closed.
type HourlyUsage struct {
	UsageVersion
	// By begins with DimHour.
	By   []Dimension
	Rows []ReportRow
}
