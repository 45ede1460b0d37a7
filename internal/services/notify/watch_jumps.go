package notify

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/advise"
	"github.com/kubetoll/kubetoll/internal/services/report"
)

type clusterTeam struct{ cluster, team string }

// lookForJumps judges only the last hour, so old logs raise nothing. All history goes by today's owners, so a namespace
// that changes hands is no jump.
func (s *Service) lookForJumps(ctx context.Context, at moment) (*sighting, error) {
	hours := advise.JumpStretches((at.now - model.HourGrace).Floor(model.Quarter))
	loads, err := s.store.Fleet().PayerLoads(ctx, "", hours[:1])
	if err != nil || len(loads) == 0 {
		return &sighting{}, err
	}
	if loads, err = s.store.Fleet().PayerLoads(ctx, "", hours); err != nil {
		return nil, err
	}
	owners, err := s.reports.OwnersAt(ctx, at.now)
	if err != nil {
		return nil, err
	}
	// No team stands for the whole cluster.
	sums := map[clusterTeam]*advise.TeamHours{}
	for _, load := range loads {
		for _, share := range append(owners(load.Cluster, load.Payer), model.TeamShare{Share: model.WholeShare}) {
			key := clusterTeam{load.Cluster, share.Team}
			if sums[key] == nil {
				sums[key] = &advise.TeamHours{}
			}
			sums[key][load.Stretch].Add(partOf(load.Load, share))
		}
	}
	seen := &sighting{}
	for key, own := range sums {
		if key.team == "" || model.IsBucket(key.team) && key.team != model.Unassigned {
			continue
		}
		if jump, found := advise.JudgeJump(own, sums[clusterTeam{cluster: key.cluster}], at.config.Alerts.WithDefaults().JumpFactor); found {
			seen.conditions = append(seen.conditions, condition{
				Alert: model.Alert{Key: "jump/" + key.cluster + "/" + key.team, Teams: []string{key.team}, Cluster: key.cluster}, fading: jump.Fading,
				describe: func(ctx context.Context, alert *model.Alert) error {
					loads, err := s.store.Fleet().PayerLoads(ctx, key.cluster, []model.Interval{hours[0], hours[jump.UsualStretch]})
					describeJump(alert, jump, growthOf(loads, owners, key.team, jump.Figure), at.clock(hours[0].To))
					return err
				},
			})
		}
	}
	slices.SortFunc(seen.conditions, func(a, b condition) int { return cmp.Compare(a.Key, b.Key) })
	return seen, nil
}

func partOf(load model.Load, share model.TeamShare) model.Load {
	part := float64(share.Share) / model.WholeShare
	return model.Load{Requests: int64(float64(load.Requests) * part), CPUMicros: int64(float64(load.CPUMicros) * part)}
}

// growthOf is how much more each of a team's callers asked in the first stretch than in the second, by call.
func growthOf(loads []model.PayerLoad, owners report.Owners, team string, figure model.TopOrder) map[string]map[string]int64 {
	growth := map[string]map[string]int64{}
	for _, load := range loads {
		for _, share := range owners(load.Cluster, load.Payer) {
			if share.Team != team {
				continue
			}
			if growth[load.Caller] == nil {
				growth[load.Caller] = map[string]int64{}
			}
			growth[load.Caller][load.Call] += int64(1-2*load.Stretch) * partOf(load.Load, share).Of(figure)
		}
	}
	return growth
}

func describeJump(alert *model.Alert, jump advise.TeamJump, growth map[string]map[string]int64, until string) {
	amount := func(n int64) string { return humanize.Comma(n) + " requests" }
	if jump.Figure == model.ByCPU {
		amount = func(n int64) string { return model.Quantities{CPUMicros: n}.Text(model.CPUDriver) + " of CPU" }
	}
	byCaller := map[string]int64{}
	for caller, calls := range growth {
		for _, more := range calls {
			byCaller[caller] += more
		}
	}
	alert.Caller = greatest(byCaller)
	alert.Start = model.News{State: "high", Text: fmt.Sprintf(
		"The load of team %s in %s jumped to %.1f times its usual: %s in the hour to %s. %s added the most, %s, mainly by %s.",
		alert.Teams[0], alert.Cluster, float64(jump.Load)/float64(jump.Usual), amount(jump.Load), until,
		cmp.Or(alert.Caller, model.Anonymous), amount(byCaller[alert.Caller]), greatest(growth[alert.Caller]))}
}

func greatest(amounts map[string]int64) string {
	return cmp.Or(slices.SortedFunc(maps.Keys(amounts), func(a, b string) int { return cmp.Or(cmp.Compare(amounts[b], amounts[a]), cmp.Compare(a, b)) })...)
}
