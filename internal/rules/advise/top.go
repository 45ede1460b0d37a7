package advise

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// trendSteps is about how many a trend has.
const trendSteps = 30

// ChargedLoad is a load with who is behind it, and who pays.
type ChargedLoad struct {
	model.CallLoad
	// Name is the caller's, as Top and a breach show it.
	Name      string
	Class     model.CallerClass
	Namespace string
	Teams     []string
}

// TrendStep is a round length that divides a period into a trend.
func TrendStep(period model.Interval) model.Micros {
	for _, seconds := range []model.Micros{1, 2, 5, 10, 15, 30, 60, 120, 300, 600} {
		if step := seconds * model.Second; step*trendSteps >= period.To-period.From {
			return step
		}
	}
	return model.Quarter
}

type clusterCaller struct{ cluster, name string }

// Top ranks the callers of loads that are divided by TrendStep. Roles are decided before the filter is applied.
func Top(loads []ChargedLoad, period model.Interval, query model.TopQuery) model.Top {
	step := TrendStep(period)
	top := model.Top{Period: period, Step: step, By: cmp.Or(query.By, model.ByCPU), Trend: make([]model.Load, (period.To-period.From+step-1)/step)}
	byCaller, byCluster := map[clusterCaller][]*ChargedLoad{}, map[string][]*ChargedLoad{}
	for i := range loads {
		load := &loads[i]
		byCluster[load.Cluster] = append(byCluster[load.Cluster], load)
		if caller := (clusterCaller{load.Cluster, load.Name}); query.Filter.KeepsATeam(load.Teams) && query.Filter.Keeps(model.DimNamespace, load.Namespace) {
			byCaller[caller] = append(byCaller[caller], load)
			addSteps(top.Trend, load)
		}
	}
	clusters := map[string]bool{}
	for caller, own := range byCaller {
		clusters[caller.cluster] = true
		row := model.TopRow{Cluster: caller.cluster, User: caller.name}
		for _, load := range own {
			row.Add(load.Total())
		}
		top.Rows = append(top.Rows, row)
		top.Total.Add(row.Load)
	}
	slices.SortFunc(top.Rows, func(a, b model.TopRow) int {
		return cmp.Or(cmp.Compare(b.Of(top.By), a.Of(top.By)), cmp.Compare(b.CPUMicros, a.CPUMicros), cmp.Compare(b.Requests, a.Requests),
			cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.User, b.User))
	})
	top.Clusters, top.Callers = len(clusters), len(top.Rows)
	top.Rows = top.Rows[:min(top.Callers, cmp.Or(query.Limit, top.Callers))]
	roles := map[string]map[string]model.ThrottleRole{}
	for i := range top.Rows {
		row := &top.Rows[i]
		if roles[row.Cluster] == nil {
			roles[row.Cluster] = throttleRoles(byCluster[row.Cluster], step)
		}
		row.Role, row.CPUShare = roles[row.Cluster][row.User], float64(row.CPUMicros)/float64(max(top.Total.CPUMicros, 1))
		row.Trend = make([]model.Load, len(top.Trend))
		describeRow(row, byCaller[clusterCaller{row.Cluster, row.User}])
	}
	return top
}

func addSteps(trend []model.Load, load *ChargedLoad) {
	for _, step := range load.Steps {
		trend[step.Step].Add(step.Load)
	}
}

func describeRow(row *model.TopRow, own []*ChargedLoad) {
	var calls []*model.CallLoad
	weights := map[string]int64{}
	for _, load := range own {
		addSteps(row.Trend, load)
		calls = append(calls, &load.CallLoad)
		for _, team := range load.Teams {
			weights[team] += load.Total().CPUMicros + load.Total().Requests
		}
	}
	busiest := slices.MaxFunc(own, func(a, b *ChargedLoad) int { return cmp.Compare(a.Total().Requests, b.Total().Requests) })
	row.Acting, row.Component = cmp.Or(busiest.Sample.Caller.Impersonated, busiest.Sample.Caller.User), busiest.Class.Component
	row.ControlPlane, row.Heaviest = busiest.Class.Kind == model.ControlPlaneCaller, *model.HeaviestCall(calls)
	row.Exempt = busiest.Sample.Caller.Exempt()
	row.Teams = slices.SortedFunc(maps.Keys(weights), func(a, b string) int { return cmp.Or(cmp.Compare(weights[b], weights[a]), cmp.Compare(a, b)) })
}
