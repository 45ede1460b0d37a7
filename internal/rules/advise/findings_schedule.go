package advise

import (
	"maps"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// leastLists is the fewest that show a habit, and listsEvery the slowest pace at which they do without a schedule.
	leastLists = 3
	listsEvery = 2 * model.Hour
	// A CronJob runs once a minute at most, and its pod starts a few seconds late.
	shortestSchedule = 45 * model.Second
)

// enoughLists grows with how long a habit lasted, and not with the window, in which a nightly job would be lost.
func enoughLists(c *model.CollectionHabit) int64 {
	return max(leastLists, int64((c.Last-c.First)/listsEvery))
}

// listsWithoutWatching is false for an informer, which follows each list with a watch.
func listsWithoutWatching(c *model.CollectionHabit) bool {
	return c.Requests > 2*c.Watches && (c.Requests >= enoughLists(c) || onSchedule(c) || repeatsOnSomeDay(c))
}

// listsRepeatedly is more than a person at a terminal or a deploy tool does.
func listsRepeatedly(c *model.CollectionHabit) bool {
	return repeats(c) || onSchedule(c) || repeatsOnSomeDay(c)
}

func repeats(c *model.CollectionHabit) bool {
	const factor = 3
	return c.Requests >= factor*enoughLists(c) && sustained(&c.Habit)
}

// repeatsOnSomeDay keeps the quiet days of a long period from hiding what one of its days shows.
func repeatsOnSomeDay(c *model.CollectionHabit) bool {
	if c.Last-c.First <= model.Day {
		return false
	}
	days := map[model.Micros]*model.CollectionHabit{}
	for _, moment := range c.Moments {
		day := days[moment.At.Floor(model.Day)]
		if day == nil {
			day = &model.CollectionHabit{Habit: model.Habit{First: moment.At}}
			days[moment.At.Floor(model.Day)] = day
		}
		if moment.At.Floor(model.Minute) != day.Last.Floor(model.Minute) {
			day.Minutes++
		}
		day.Requests, day.Last = day.Requests+moment.Requests, moment.At
	}
	return slices.ContainsFunc(slices.Collect(maps.Values(days)), repeats)
}

// onSchedule reports whether a workload lists as a CronJob does. A person's few commands may be even by chance.
func onSchedule(c *model.CollectionHabit) bool {
	ticks, period := rhythm(c)
	return c.Class.Kind != model.PersonCaller && ticks >= leastLists && period >= shortestSchedule
}

// rhythm returns how many times lists came and the usual time between them, or zeros if that is not even.
func rhythm(c *model.CollectionHabit) (ticks int, period model.Micros) {
	var gaps []model.Micros
	for i := 1; i < len(c.Moments); i++ {
		// Lists in neighbouring seconds belong to one tick.
		if gap := c.Moments[i].At - c.Moments[i-1].At; gap > 2*model.Second {
			gaps = append(gaps, gap)
		}
	}
	if len(gaps) == 0 {
		return 0, 0
	}
	slices.Sort(gaps)
	median, even := gaps[len(gaps)/2], 0
	slack := median / 5
	if median >= shortestSchedule {
		// However long its period, a job is off only by the time that it takes to start and get to this list.
		slack = min(max(slack, 20*model.Second), 2*model.Minute)
	}
	for _, gap := range gaps {
		if max(gap-median, median-gap) <= slack {
			even++
		}
	}
	if even*5 < len(gaps)*4 {
		return 0, 0
	}
	return len(gaps) + 1, median
}
