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

func detectWatchRestarts(o *Observation) (found []suspicion) {
	for i := range o.Collections {
		c := &o.Collections[i]
		mostlyShort := c.ShortWatches*4 >= c.Watches*3
		each := c.ShortWatches / c.Replicas
		if c.ShortWatches < o.Filter.Restarts || each < restartsPerReplica || !mostlyShort || !sustained(&c.Habit) || perMinute(&c.Habit, each) < 2 {
			continue
		}
		s := suspect(&c.Habit)
		s.verb, s.requests = "watch", c.Watches
		s.avoidable = beyondOneEvery(informerPeriod, &c.Habit, c.Watches)
		s.evidence = fmt.Sprintf("Started a watch on %s %s. %s of them ended within %s.",
			targetOf(&c.Habit), howOften(&c.Habit, c.Watches), thousands(c.ShortWatches), roughly(shortWatch))
		s.fix = "Keep the watch open for 5 minutes or more, and resume it from the last resourceVersion with allowWatchBookmarks=true. " +
			"Look for a crash loop, a client timeout or a proxy that cuts idle connections."
		found = append(found, s)
		// The list before each watch is usually the dearer half.
		if c.Requests*2 >= c.Watches {
			lists := suspectLists(c)
			lists.avoidable, lists.fix = s.avoidable, s.fix
			lists.evidence = fmt.Sprintf("Listed %s again for its restarted watches, %s.%s",
				targetOf(&c.Habit), howOften(&c.Habit, c.Requests), o.eachAnswer(lists))
			found = append(found, lists)
		}
	}
	return found
}
