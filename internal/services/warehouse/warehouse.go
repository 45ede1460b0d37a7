// Package warehouse keeps a folder of Parquet files equal to the hourly usage in the store.
package warehouse

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/kubetoll/kubetoll/internal/ground/atomicfile"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/export"
	"github.com/kubetoll/kubetoll/internal/services/report"
)

// Export brings some days' files up to date, and says how many it wrote. A cluster's day has one file, which is replaced
// whole, so that no run can double a row. progress is told how many of the files that were due are done.
func Export(ctx context.Context, reports *report.Service, dir string, days []model.UsageVersion, progress func(done, total int)) (written int, err error) {
	due := slices.DeleteFunc(slices.Clone(days), func(day model.UsageVersion) bool { return versionIn(pathOf(dir, day)) == day.Version })
	snapshot, err := reports.Snapshot(ctx, true)
	if err != nil {
		return 0, err
	}
	for _, day := range due {
		usage, err := snapshot.HourlyUsage(ctx, day, nil)
		if err == nil {
			err = os.MkdirAll(filepath.Dir(pathOf(dir, day)), 0o777)
		}
		if err == nil {
			err = atomicfile.Write(pathOf(dir, day), 0o666, func(w io.Writer) error { return export.WriteUsage(w, &usage) })
		}
		if err != nil {
			return written, fmt.Errorf("export %s of cluster %s: %w", day.Date, day.Cluster, err)
		}
		written++
		progress(written, len(due))
	}
	return written, nil
}

// pathOf names the folder as Hive does, which most warehouses read as a partition.
func pathOf(dir string, day model.UsageVersion) string {
	return filepath.Join(dir, "date="+string(day.Date), url.QueryEscape(day.Cluster)+".parquet")
}

// versionIn is empty for a file that is missing or damaged, which is then written anew.
func versionIn(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return ""
	}
	return export.UsageVersion(file, info.Size())
}
