package census

import (
	"maps"
	"slices"

	"github.com/kubetoll/kubetoll/attribute/internal/codec"
)

// Count is what lists show of the number of objects at a slot's start.
type Count struct {
	// AtMost is zero if they show no ceiling. Likely is the best guess between the two.
	AtLeast, AtMost, Likely float64
}

// Listed holds counts by resource and then namespace. The empty namespace's is that of the whole cluster.
type Listed map[string]map[string]Count

// correct moves a figure that the count contradicts. One that was once anchored is moved no further than it must be.
func (c Count) correct(objects float64, anchored bool) float64 {
	switch {
	case objects < c.AtLeast && anchored:
		return c.AtLeast
	case objects < c.AtLeast:
		return max(c.AtLeast, c.Likely)
	case c.AtMost > 0:
		return min(objects, c.AtMost)
	}
	return objects
}

func (p *Population) correctNamespaces(counts map[string]Count) {
	for _, namespace := range slices.Sorted(maps.Keys(counts)) {
		if namespace != "" {
			h := p.holding(namespace)
			objects := counts[namespace].correct(h.Objects, p.Anchored && p.Unplaced == 0)
			p.place(h, objects-h.Objects)
			h.Objects = objects
		}
	}
}

func (p *Population) correctTotal(count Count) {
	placed := p.placed()
	total := count.correct(placed+p.Unplaced, p.Anchored)
	if p.Unplaced = max(0, total-placed); total < placed {
		p.scale(total / placed)
	}
}

func (l Listed) write(w *codec.Writer) {
	w.Count(len(l))
	for _, resource := range slices.Sorted(maps.Keys(l)) {
		w.Text(resource)
		w.Count(len(l[resource]))
		for _, namespace := range slices.Sorted(maps.Keys(l[resource])) {
			count := l[resource][namespace]
			w.Text(namespace)
			w.Sparse([]int64{round(count.AtLeast), round(count.AtMost), round(count.Likely)})
		}
	}
}

func readListed(r *codec.Reader) Listed {
	listed := Listed{}
	for range r.Length() {
		counts := map[string]Count{}
		listed[r.Text()] = counts
		for range r.Length() {
			var f [3]int64
			namespace := r.Text()
			r.Sparse(f[:])
			counts[namespace] = Count{AtLeast: float64(f[0]), AtMost: float64(f[1]), Likely: float64(f[2])}
		}
	}
	return listed
}
