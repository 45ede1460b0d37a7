package sizes

import (
	"math"

	"github.com/kubetoll/kubetoll/attribute/internal/kube"
)

// listClock judges the durations of a list. It allows for the objects that are scanned and not sent, which may take most of the time.
type listClock struct {
	*clock
	list         *shapeModel
	sizeVariance float64
	// ofCache and ofEtcd may be set for a list without a narrow selector, whose odds depend on its work alone.
	ofCache, ofEtcd *oddsTable
}

// explainsList takes the bytes of JSON that were sent, and those that were scanned.
func (c *listClock) explainsList(effort effort, sent, scanned float64) float64 {
	const formVariance, buffered = 0.04, 256 << 10
	delayed, encoding, variance := c.delayed, effort.micros(sent), formVariance+c.sizeVariance
	if sent > buffered { // The apiserver waits for a client that reads slowly.
		delayed = max(delayed, 0.1)
	}
	if c.list.Op.FromCache {
		return c.ofCache.lookUp(c.clock, source{0.5, 0.15}, encoding+scanned*cacheRate, variance).given(delayed)
	}
	fromCache := c.ofCache.lookUp(c.clock, source{0.9, 0.08}, encoding+scanned*cacheRate, variance).given(delayed)
	// Whether the cache answers a consistent list depends on the versions of Kubernetes and etcd.
	scanning := scanned * etcdRate
	if c.list.profile.Custom {
		scanning *= 6
	}
	if c.list.Selection > kube.Most {
		variance += (c.list.countVariance + 0.1) * scanning / (scanning + encoding)
	}
	return (fromCache + c.ofEtcd.lookUp(c.clock, source{1, 0.04}, encoding+scanning, variance).given(delayed)) / 2
}

// An oddsTable has 16 steps to each doubling of a list's time, far finer than durations can tell.
const stepBits, doublings = 4, 20

// oddsTable remembers a clock's odds by the time expected, since most points of a grid differ little in that.
type oddsTable struct {
	// perWork turns work into multiples of an empty answer's time. It is zero until the first look.
	perWork float64
	known   [doublings << stepBits]bool
	odds    [doublings << stepBits]odds
}

// lookUp must be given the same clock, source and variance each time. A nil table remembers nothing.
func (t *oddsTable) lookUp(c *clock, from source, work, workVariance float64) odds {
	if t == nil {
		return c.explains(from, work, workVariance)
	}
	if t.perWork == 0 {
		t.perWork = c.stretch / (c.base * from.base)
	}
	// The leading bits of a float are its logarithm, in steps.
	const shift, one = 52 - stepBits, 1023 << stepBits
	step := min(math.Float64bits(1+work*t.perWork)>>shift-one, uint64(len(t.odds)-1))
	if !t.known[step] {
		middle := math.Float64frombits((one+step)<<shift | 1<<(shift-1))
		t.known[step], t.odds[step] = true, c.explains(from, (middle-1)/t.perWork, workVariance)
	}
	return t.odds[step]
}
