package census

import (
	"sort"

	"github.com/kubetoll/kubetoll/internal/model"
)

// burst is some writes that came close together. Its counts are cumulative.
type burst struct {
	// first and last are in milliseconds since the slot began.
	first, last int32
	writes, net int32
}

// curve is the writes to some objects over one slot.
type curve []burst

const millisecond = model.Second / 1000

func offset(origin, at model.Micros) int32 {
	return int32(max(-1, min((at-origin)/millisecond, 1<<30)))
}

// add reports whether the write began a new burst, as it does if the last is older than grain.
func (c *curve) add(at, grain, net int32) bool {
	if n := len(*c); n > 0 && at-(*c)[n-1].first < grain {
		last := &(*c)[n-1]
		last.last, last.writes, last.net = max(last.last, at), last.writes+1, net
		return false
	}
	*c = append(*c, burst{first: at, last: at, writes: c.end().writes + 1, net: net})
	return true
}

func (c curve) end() burst {
	if len(c) == 0 {
		return burst{}
	}
	return c[len(c)-1]
}

// before returns the writes, and the objects gained, before an instant. A burst is taken as even.
func (c curve) before(at int32) (writes, net float64) {
	i := sort.Search(len(c), func(i int) bool { return c[i].last >= at })
	done := c[:i].end()
	writes, net = float64(done.writes), float64(done.net)
	if i < len(c) && at > c[i].first {
		share := float64(at-c[i].first) / float64(c[i].last-c[i].first+1)
		writes += share * float64(c[i].writes-done.writes)
		net += share * float64(c[i].net-done.net)
	}
	return writes, net
}

func (c curve) writesDuring(origin model.Micros, during model.Interval) float64 {
	from, _ := c.before(offset(origin, during.From))
	to, _ := c.before(offset(origin, during.To))
	return max(0, to-from)
}

// coarsened appends to buffer the curve with one burst for each grain.
func (c curve) coarsened(buffer curve, grain int32) curve {
	for i, b := range c {
		if n := len(buffer); i > 0 && b.first/grain == buffer[n-1].first/grain {
			buffer[n-1].last, buffer[n-1].writes, buffer[n-1].net = b.last, b.writes, b.net
			continue
		}
		buffer = append(buffer, b)
	}
	return buffer
}
