package advise

import (
	"cmp"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// An hour is compared with the same hour of a week's days, which holds nightly and weekly jobs. A cluster that has
	// too few of those is judged by the hours just before.
	jumpDays, leastJumpSamples = 7, 3
	overEarlierPeak            = 1.5
	// Less than this in an hour changes nobody's bill.
	leastJumpCPU      = 30 * int64(model.Second)
	leastJumpRequests = 60 * jumpRequestsPerMinute
)

// JumpStretches returns the hour up to a time, and then the hours that it is compared with.
func JumpStretches(end model.Micros) (hours []model.Interval) {
	for i := range model.Micros(1 + jumpDays + leastJumpSamples) {
		back := i * model.Day
		if i > jumpDays {
			back = (i - jumpDays) * model.Hour
		}
		hours = append(hours, model.Interval{From: end - back - model.Hour, To: end - back})
	}
	return hours
}

// TeamHours is a team's load in one cluster in each of the JumpStretches.
type TeamHours [1 + jumpDays + leastJumpSamples]model.Load

// TeamJump is a team's load above its usual.
type TeamJump struct {
	// Figure is the one that jumped: CPU or requests.
	Figure      model.TopOrder
	Load, Usual int64
	// UsualStretch is an hour that had the usual load.
	UsualStretch int
	// Fading is set for a load that is no jump, and yet too high to say that one has ended.
	Fading bool
}

// JudgeJump compares a team's last hour with its history, in the hours for which the whole cluster has requests.
func JudgeJump(team, cluster *TeamHours, factor float64) (jump TeamJump, found bool) {
	observed := func(from, to int) (samples []int) {
		for i := from; i < to; i++ {
			if cluster[i].Requests > 0 {
				samples = append(samples, i)
			}
		}
		return samples
	}
	samples := observed(1, 1+jumpDays)
	if len(samples) < leastJumpSamples {
		samples = observed(1, len(team))
	}
	if len(samples) < leastJumpSamples {
		return jump, false
	}
	for _, figure := range []model.TopOrder{model.ByCPU, model.ByRequests} {
		slices.SortFunc(samples, func(a, b int) int { return cmp.Compare(team[a].Of(figure), team[b].Of(figure)) })
		next := TeamJump{Figure: figure, Load: team[0].Of(figure), UsualStretch: samples[len(samples)/2]}
		next.Usual = team[next.UsualStretch].Of(figure)
		load, usual, peak := float64(next.Load), float64(next.Usual), float64(team[samples[len(samples)-1]].Of(figure))
		least := map[model.TopOrder]int64{model.ByCPU: leastJumpCPU, model.ByRequests: leastJumpRequests}[figure]
		switch {
		// A team that was mostly absent has no history to jump against.
		case usual == 0 || load < usual*(1+factor)/2:
		case load >= factor*usual && load >= overEarlierPeak*peak && next.Load-next.Usual >= least:
			return next, true
		default:
			next.Fading = true
			jump, found = next, true
		}
	}
	return jump, found
}
