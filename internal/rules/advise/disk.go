package advise

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	lowDiskBytes = 2 << 30
	// A month is time enough to get a larger disk.
	warnDaysAhead       = 30
	longestForecastDays = 3650
)

// StoreCheck says which ClickHouse runs, and when its disk will fill.
func StoreCheck(status model.StoreStatus, config *model.Config) model.Check {
	check := model.Check{Name: "clickhouse", Level: model.CheckOK, Detail: "version " + status.Version}
	if status.TotalBytes == 0 {
		return check
	}
	check.Detail += fmt.Sprintf(", with %s of %s free", humanize.Bytes(status.FreeBytes), humanize.Bytes(status.TotalBytes))
	days := daysUntilFull(status, daysOfFacts(config))
	if growth := uint64(status.FactGrowth + status.UsageGrowth); growth > 0 {
		when := "in over ten years"
		if days < 1 {
			when = "within a day"
		} else if days < longestForecastDays {
			when = "in about " + english.Plural(int(days), "day", "")
		}
		check.Detail += fmt.Sprintf("; at %s a day, the disk fills %s", humanize.Bytes(growth), when)
	}
	if status.FreeBytes < lowDiskBytes || days < warnDaysAhead {
		check.Level, check.Advice = model.CheckWarn, "Add disk space, set retention_days, or close old months so that they are sealed and their requests dropped."
	}
	return check
}

// daysOfFacts is the longest that facts stay without anyone acting.
func daysOfFacts(config *model.Config) float64 {
	days := math.Inf(1)
	if after := config.Finance.CloseAfterDays; after != nil {
		days = float64(31 + *after + int(config.Finance.Retention()/model.Day))
	}
	if config.RetentionDays != nil {
		days = min(days, float64(*config.RetentionDays+1))
	}
	return days
}

// daysUntilFull lets facts level off once they reach their age. Usage stays for good.
func daysUntilFull(status model.StoreStatus, daysOfFacts float64) float64 {
	free := float64(status.FreeBytes)
	days := free / (status.FactGrowth + status.UsageGrowth)
	if moreFacts := max(0, status.FactGrowth*daysOfFacts-status.FactBytes); moreFacts < days*status.FactGrowth {
		return (free - moreFacts) / status.UsageGrowth
	}
	return days
}
