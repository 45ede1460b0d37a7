package diagnose

import (
	"cmp"
	"context"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/advise"
)

// recall dates findings by their records, and sets the muted ones aside.
func (s *Service) recall(ctx context.Context, cluster string, found *model.Findings) error {
	if len(found.Rows) == 0 {
		return nil
	}
	seen := model.Interval{From: model.LatestTime}
	for _, f := range found.Rows {
		seen = model.Interval{From: min(seen.From, f.FirstSeen), To: max(seen.To, f.LastSeen+1)}
	}
	records, err := s.store.Fleet().FindingRecords(ctx, cluster, seen)
	byID := map[string][]*model.FindingRecord{}
	for i := range records {
		byID[records[i].ID()] = append(byID[records[i].ID()], &records[i])
	}
	config, now, all := s.config(), model.MicrosOf(s.now()), found.Rows
	found.Rows = nil
	for _, f := range all {
		for _, record := range byID[f.ID()] {
			if !record.Fixed || record.LastSeen >= f.FirstSeen {
				f.FirstSeen = min(f.FirstSeen, record.FirstSeen)
			}
		}
		if f.Muted = config.MuteReason(&f, now); f.Muted != "" {
			found.Muted = append(found.Muted, f)
		} else {
			found.Rows = append(found.Rows, f)
		}
	}
	return err
}

// FindingHistory lists the findings that ReviewFindings has recorded.
func (s *Service) FindingHistory(ctx context.Context, query model.HistoryQuery) (model.FindingHistory, error) {
	records, err := s.store.Fleet().FindingRecords(ctx, query.Cluster, model.Interval{From: query.Period.From, To: cmp.Or(query.Period.To, model.LatestTime)})
	records = slices.DeleteFunc(records, func(r model.FindingRecord) bool { return !r.Passes(query.Filter) })
	config, now := s.config(), model.MicrosOf(s.now())
	for i := range records {
		records[i].Muted = config.MuteReason(&records[i].Finding, now)
	}
	advise.RankHistory(records)
	return model.FindingHistory{Rows: records}, err
}

// ReviewFindings judges a cluster's last day of requests before a time, records what is new, seen again or fixed, and
// reports whether anything was. A cluster's reviews must go forward in time.
func (s *Service) ReviewFindings(ctx context.Context, cluster string, through model.Micros) (changed bool, err error) {
	found, err := s.Findings(ctx, model.FindingsQuery{
		Cluster: cluster, Period: model.Interval{To: through}, Window: model.DefaultFindingsWindow, Requests: model.DefaultFindingsRequests,
	})
	if err != nil {
		return false, err
	}
	review := advise.Review{Found: slices.Concat(found.Rows, found.Muted)}
	if len(found.Windows) > 0 {
		if review.Known, err = s.store.Fleet().FindingRecords(ctx, cluster, model.Interval{From: found.Windows[0].From, To: model.LatestTime}); err != nil {
			return false, err
		}
	}
	changes, err := s.store.Changes(ctx, cluster, model.LatestTime)
	if err != nil {
		return false, err
	}
	for _, change := range changes {
		if change.Kinds.Has(model.RequestFacts) && change.Start+model.Hour <= through {
			review.Hours = append(review.Hours, change.Start)
		}
	}
	records := review.Changes()
	return len(records) > 0, s.store.Fleet().SaveReview(ctx, cluster, through, records)
}
