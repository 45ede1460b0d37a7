package report

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/billing"
)

const nothingToCompare = "There is nothing to compare: both periods need requests, and a bill or rates in one currency."

// Answer is Report for a reader: with notes, and by default grouped by namespace, behind the team if there are owners.
func (s *Service) Answer(ctx context.Context, query model.ReportQuery) (model.Report, error) {
	if len(query.By) == 0 {
		query.By = []model.Dimension{model.DimNamespace}
		if s.config().Owners.Any() {
			query.By = []model.Dimension{model.DimTeam, model.DimNamespace}
		}
	}
	report, gaps, err := s.reportWithGaps(ctx, query)
	if err != nil {
		return report, err
	}
	var cpu model.CPUEvidence
	for i := range report.Months {
		cpu.Add(report.Months[i].CPUEvidence)
	}
	report.CalibratedCPU = float64(cpu.Calibrated) / float64(max(cpu.Total(), 1))
	if report.Notes = slices.Concat(billing.Notes(report.Months), billing.PeriodNotes(&report), gaps); len(report.Rows) == 0 {
		report.Notes = append(report.Notes, explainEmpty(query))
	} else if query.Compare.IsNamed() && !report.Compared {
		report.Notes = append(report.Notes, nothingToCompare)
	}
	return report, nil
}

// reportWithGaps looks for the gaps beside the report if it is about one month, and otherwise once the report has told its period.
func (s *Service) reportWithGaps(ctx context.Context, query model.ReportQuery) (report model.Report, gaps []string, err error) {
	zone, err := s.config().Location()
	if err != nil {
		return report, nil, err
	}
	var beside errgroup.Group
	var guessed model.Interval
	if query.Month != "" && query.LastMonth == "" {
		guessed = query.Month.Interval(zone)
		beside.Go(func() (err error) {
			gaps, err = s.gapNotes(ctx, query, guessed)
			return err
		})
	}
	report, err = s.Report(ctx, query)
	if err = cmp.Or(err, beside.Wait()); err == nil && (report.Period != guessed || guessed.To == 0) {
		gaps, err = s.gapNotes(ctx, query, report.Period)
	}
	return report, gaps, err
}

// gapNotes says where the stored usage falls short of what was asked for.
func (s *Service) gapNotes(ctx context.Context, query model.ReportQuery, period model.Interval) (notes []string, err error) {
	if !query.Gaps {
		return nil, nil
	}
	clusters := only(query.Filter, model.DimCluster)
	err = s.gaps.use([]any{clusters, period}, query.AskedAt, func() ([]string, error) { return s.Gaps(ctx, clusters, period) }, func(found []string) error {
		notes = slices.Clone(found)
		return nil
	})
	if query.Period.From%model.Quarter != 0 || query.Period.To%model.Quarter != 0 {
		notes = append(notes, "Usage is kept by the quarter-hour, so the period was widened to whole quarter-hours.")
	}
	return notes, err
}

func explainEmpty(query model.ReportQuery) string {
	if query.Month == "" && query.Period == (model.Interval{}) && len(query.Filter) == 0 {
		return "The store holds no usage yet. Bring requests in with `kubetoll import` or `kubetoll serve`, or try `kubetoll demo`."
	}
	return "No usage matches. `kubetoll report --by cluster,month,team,namespace` shows what there is."
}
