package advise

import (
	"cmp"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// fixedAfterHours is how many hours with requests must pass without a finding. A day holds the nightly jobs, and
// hours in which the cluster was not heard prove nothing.
const fixedAfterHours = 24

// Review is what one look at a cluster found, beside what was known.
type Review struct {
	// Known holds the cluster's open records, and those that were fixed of late.
	Known []model.FindingRecord
	Found []model.Finding
	// Hours are the starts of the hours that hold requests, up to the end of the look.
	Hours []model.Micros
}

// Changes returns the records that are new, were seen again, or are now fixed.
func (r *Review) Changes() (changed []model.FindingRecord) {
	latest := map[string]model.FindingRecord{}
	for _, record := range r.Known {
		if id := record.ID(); record.FirstSeen > latest[id].FirstSeen {
			latest[id] = record
		}
	}
	seen := map[string]bool{}
	for _, f := range r.Found {
		id := f.ID()
		known, exists := latest[id]
		// A habit that has stopped fades out of the window, and its cost with it. The record keeps what it cost while it lasted.
		if isNews := !seen[id] && f.LastSeen > known.LastSeen; isNews {
			if exists && !known.Fixed {
				f.FirstSeen = known.FirstSeen
			}
			changed = append(changed, model.FindingRecord{Finding: f})
		}
		seen[id] = true
	}
	for id, record := range latest {
		after, _ := slices.BinarySearch(r.Hours, record.LastSeen)
		if !seen[id] && !record.Fixed && len(r.Hours)-after >= fixedAfterHours {
			record.Fixed = true
			changed = append(changed, record)
		}
	}
	return changed
}

// RankHistory puts the open records first, the dearest leading, and then the fixed ones, the latest leading.
func RankHistory(records []model.FindingRecord) {
	fixedAt := func(r *model.FindingRecord) model.Micros {
		if r.Fixed {
			return r.LastSeen
		}
		return model.LatestTime
	}
	slices.SortStableFunc(records, func(a, b model.FindingRecord) int {
		return cmp.Or(cmp.Compare(fixedAt(&b), fixedAt(&a)), cmp.Compare(b.Cost, a.Cost), cmp.Compare(b.Share, a.Share))
	})
}
