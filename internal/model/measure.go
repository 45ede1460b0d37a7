package model

import (
	"math"
	"strconv"

	"github.com/dustin/go-humanize"
)

// Measure is a number with its unit.
type Measure struct {
	Value float64     `json:"value"`
	Unit  MeasureUnit `json:"unit"`
}

// MeasureUnit is what a Measure counts.
type MeasureUnit string

// The units of a Measure. Disk is printed in powers of 1000, and memory as Kubernetes writes it.
const (
	InSeconds     MeasureUnit = "seconds"
	InPercent     MeasureUnit = "percent"
	InCount       MeasureUnit = "count"
	InPerSecond   MeasureUnit = "per_second"
	InBytes       MeasureUnit = "bytes"
	InMemoryBytes MeasureUnit = "memory_bytes"
	InCores       MeasureUnit = "cores"
)

func (m Measure) String() string {
	switch m.Unit {
	case InSeconds:
		if m.Value < 1 {
			return threeFigures(m.Value*1000) + " ms"
		}
		return threeFigures(m.Value) + " s"
	case InPercent:
		return threeFigures(m.Value) + "%"
	case InPerSecond:
		return threeFigures(m.Value) + "/s"
	case InBytes:
		value, prefix := humanize.ComputeSI(m.Value)
		return threeFigures(value) + " " + prefix + "B"
	case InMemoryBytes:
		if m.Value < 1<<30 {
			return strconv.FormatFloat(m.Value/(1<<20), 'f', 0, 64) + "Mi"
		}
		return humanize.FtoaWithDigits(math.Round(m.Value/(1<<30)*100)/100, 2) + "Gi"
	}
	return threeFigures(m.Value)
}

// threeFigures rounds the fraction to three significant figures, and keeps the whole part exact.
func threeFigures(value float64) string {
	if value >= 100 {
		return humanize.Commaf(math.Round(value))
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
