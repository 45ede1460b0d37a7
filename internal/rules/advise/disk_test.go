package advise

import (
	"strings"
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
)

func TestTheDiskFillsSoonerWhileNothingExpires(t *testing.T) {
	const gb = 1e9
	growing := model.StoreStatus{FreeBytes: 100 * gb, TotalBytes: 200 * gb, FactBytes: 9 * gb, FactGrowth: 9 * gb, UsageGrowth: 1 * gb}
	for _, c := range []struct {
		status model.StoreStatus
		config model.Config
		level  model.CheckLevel
		ending string
	}{
		{growing, model.Config{}, model.CheckWarn, "at 10 GB a day, the disk fills in about 10 days"},
		// Four days of facts take 27 GB more, and usage the other 73.
		{growing, model.Config{RetentionDays: new(3)}, model.CheckOK, "in about 73 days"},
		{growing, model.Config{Finance: model.Finance{CloseAfterDays: new(3)}}, model.CheckWarn, "in about 10 days"},
		{model.StoreStatus{FreeBytes: 100 * gb, TotalBytes: 200 * gb}, model.Config{}, model.CheckOK, "of 200 GB free"},
		{model.StoreStatus{FreeBytes: 100 * gb, TotalBytes: 200 * gb, FactGrowth: 1000}, model.Config{}, model.CheckOK, "in over ten years"},
		{model.StoreStatus{TotalBytes: 200 * gb}, model.Config{}, model.CheckWarn, "0 B of 200 GB free"},
	} {
		if got := StoreCheck(c.status, &c.config); got.Level != c.level || !strings.HasSuffix(got.Detail, c.ending) {
			t.Errorf("got %+v, want %s and %q", got, c.level, c.ending)
		}
	}
}
