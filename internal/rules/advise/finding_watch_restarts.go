package advise

import (
	"fmt"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// Client libraries hold a watch for a minute at least, and client-go for five.
	shortWatch = 30 * model.Second
	// An apiserver that restarts cuts each replica's watch once or twice.
	restartsPerReplica = 10
)

func detectWatchRestarts(o *Observation) (found []verdict) {
	for i := range o.Collections {
		c := &o.Collections[i]
		mostlyShort := c.ShortWatches*4 >= c.Watches*3
		each := c.ShortWatches / c.Replicas
		if c.ShortWatches < o.Filter.Restarts || each < restartsPerReplica || !mostlyShort || !sustained(&c.Habit) || perMinute(&c.Habit, each) < 2 {
			continue
		}
		v := against(&c.Habit)
		v.verb, v.requests = "watch", c.Watches
		v.avoidable = beyondOneEvery(informerPeriod, &c.Habit, c.Watches)
		v.evidence = fmt.Sprintf("Started a watch on %s %s. %s of them ended within %s.",
			targetOf(&c.Habit), howOften(&c.Habit, c.Watches), thousands(c.ShortWatches), roughly(shortWatch))
		v.fix = "Keep the watch open for 5 minutes or more, and resume it from the last resourceVersion with allowWatchBookmarks=true. " +
			"Look for a crash loop, a client timeout or a proxy that cuts idle connections."
		found = append(found, v)
		// The list before each watch is usually the dearer half.
		if c.Requests*2 >= c.Watches {
			lists := againstLists(c)
			lists.avoidable, lists.fix = v.avoidable, v.fix
			lists.evidence = fmt.Sprintf("Listed %s again for its restarted watches, %s.%s",
				targetOf(&c.Habit), howOften(&c.Habit, c.Requests), o.eachAnswer(lists))
			found = append(found, lists)
		}
	}
	return found
}
