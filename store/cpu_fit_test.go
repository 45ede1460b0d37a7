package store

import (
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
)

func TestAPeriodsFitIsThatOfItsCurrentRuns(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *Store) {
		for i, c := range []struct {
			start model.Micros
			fit   *model.CPUFit
		}{
			{noon, &model.CPUFit{Measured: 1000}}, // The next run replaces it.
			{noon, &model.CPUFit{Covered: 3600, Measured: 9, Explained: 8, Fitted: 7, Misfit: 1, Warnings: []string{"stood still"}}},
			{noon + model.Hour, &model.CPUFit{Covered: 60, Measured: 1, Warnings: []string{"began again", "stood still"}}},
			{noon + 2*model.Hour, nil},
			{noon + 3*model.Hour, &model.CPUFit{Measured: 2000}},
		} {
			run := model.Run{Slot: model.Slot{Grain: model.ByHour, Start: c.start}, ID: model.NewRunID(noon + model.Micros(i))}
			usage := model.RowsOf([]model.Usage{{
				Quarter: c.start, Payer: model.Payer{Namespace: "web"}, Evidence: model.Calibrated, Quantities: model.Quantities{CPUMicros: 1},
			}})
			usage.CPUFit = c.fit
			publisher := s.NewPublisher("prod")
			if err := publisher.Add(t.Context(), run, usage); err != nil {
				t.Fatal(err)
			}
			if err := publisher.Publish(t.Context(), []model.RunResult{{Run: run}}); err != nil {
				t.Fatal(err)
			}
		}
		reader, err := s.ReadUsage(t.Context(), "prod")
		if err != nil {
			t.Fatal(err)
		}
		activity, err := reader.Activity(t.Context(), "prod", model.Interval{From: noon, To: noon + 3*model.Hour})
		expectRead(t, model.CPUFit{Covered: 3660, Measured: 10, Explained: 8, Fitted: 7, Misfit: 1, Warnings: []string{"began again", "stood still"}})(activity.CPUFit, err)
	})
}
