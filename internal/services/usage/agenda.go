package usage

import "github.com/kubetoll/kubetoll/internal/model"

const (
	// Facts that arrive this fast are a backlog, whose runs would be stale before they ended.
	floodFactsPerSecond = 30_000
	floodRest           = 20 * model.Second
	// A flood or a claim puts off the hours that have ended for longer, but either may never end.
	longFloodRest = 3 * model.Minute
	// retryAfter keeps a cluster that fails from splitting up every round.
	retryAfter = 10 * model.Second
)

// task says that a cluster's slots from some time on need a look, and when.
type task struct {
	exists    bool
	from, due model.Micros
}

func (t *task) add(from, due model.Micros) {
	if t.exists {
		from, due = min(from, t.from), min(due, t.due)
	}
	*t = task{true, from, due}
}

func (t *task) merge(other task) {
	if other.exists {
		t.add(other.from, other.due)
	}
}

func (t *task) isDue(now model.Micros) bool { return t.exists && t.due <= now }

// agenda is what is to be done for one cluster. One with no task costs nothing.
type agenda struct {
	// quick is for the next pass. backlog waits for its turn, and turn is the one that is under way.
	quick, backlog, turn task
	// passedAt and servedAt are when the cluster was last in a pass, and last had a turn.
	passedAt, servedAt model.Micros
	// claimed is set while a command is settling the cluster.
	flooded, claimed bool
	leftToNewer      bool
}

// jobFrom covers all that may have arrived, in the future too. It is counted up to the present.
func jobFrom(cluster string, from, now model.Micros, choice slotChoice) job {
	stretch := model.Stretch{Cluster: cluster, Interval: model.Interval{From: from, To: model.LatestTime}}
	return job{model.History{Stretch: stretch, Hours: int((max(0, now-from) + 2*model.Day) / model.Hour)}, choice}
}

// takeQuick returns the cluster's job for a pass, if it has one, and the task to put back should that fail.
func (a *agenda) takeQuick(cluster string, now model.Micros) (job, task) {
	taken := a.quick
	if !taken.isDue(now) || a.flooded && now < a.passedAt+floodRest {
		return job{}, task{}
	}
	a.quick, a.passedAt = task{}, now
	if !a.backlog.exists && !a.turn.exists && !a.claimed {
		return jobFrom(cluster, taken.from, now, quickSlots), taken
	}
	a.backlog.add(taken.from, now)
	return jobFrom(cluster, now-model.HourGrace, now, liveSlots), taken
}

func (a *agenda) wantsTurn(now model.Micros) bool {
	return a.backlog.isDue(now) && (!a.flooded && !a.claimed || now >= max(a.backlog.due, a.servedAt)+longFloodRest)
}

// endTurn has the next pass look at the live slots, which build on what the turn has changed.
func (a *agenda) endTurn(done outcome, now model.Micros) {
	if a.backlog.merge(done.backlog); done.err != nil {
		a.backlog.add(a.turn.from, now+retryAfter)
	}
	if a.quick.merge(done.next); done.published {
		a.quick.add(now-model.HourGrace, now)
	}
	a.turn, a.servedAt = task{}, now
}
