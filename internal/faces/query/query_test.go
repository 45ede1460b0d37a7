package query

import (
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
)

func TestTheOrderOfBoundsIsJudgedInTheConfiguredZone(t *testing.T) {
	t.Parallel()
	period := Period{From: "2025-03-04T10:00", To: "2025-03-04T09:30Z"}
	if err := period.Check(); err != nil {
		t.Errorf("refused before the zone is known: %v", err)
	}
	if _, err := period.Report(&model.Config{}); err == nil {
		t.Error("accepted in UTC")
	}
	got, err := period.Interval(&model.Config{Timezone: "Europe/Berlin"})
	if err != nil || got.To-got.From != 30*model.Minute {
		t.Errorf("in Berlin it is %v, %v", got, err)
	}
}
