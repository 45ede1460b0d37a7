package sizes

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/attribute/internal/census"
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
)

// Anyone can send a continue token, so a page counts only if its size is one that clients use.
const maxPageSize = 10_000

// Beyond this many pairs of a shape and a namespace, further ones are not noted.
const maxCursors = 20_000

func (rs *Responses) noteCursor(shape *Shape, namespace string) {
	pages := rs.cursors[shape]
	if pages[namespace] == 0 {
		if rs.cursorCount >= maxCursors {
			return
		}
		if rs.cursorCount++; pages == nil {
			pages = map[string]uint32{}
			rs.cursors[shape] = pages
		}
	}
	pages[strings.Clone(namespace)]++
}

// pagedList is one program's first and later pages of one list.
type pagedList struct {
	first, later *shapeModel
}

// continuations is the mean number of later pages.
func (l pagedList) continuations() float64 {
	if l.later == nil {
		return 0
	}
	return float64(l.later.all().count) / float64(l.first.all().count)
}

// pagedLists pairs the pages, by scope.
func pagedLists(lists []*shapeModel) (stocks []*census.Stock, byStock map[*census.Stock][]pagedList) {
	type key struct {
		program  uint64
		stock    *census.Stock
		pageSize float64
		detail   string
	}
	keyOf := func(m *shapeModel) key { return key{m.Program, m.Stock, m.Op.PageSize, m.Detail} }
	paged := func(m *shapeModel) bool {
		return m.Op.PageSize > 0 && m.Op.PageSize <= maxPageSize && m.isListOfMany() && m.Selection != kube.OneNode
	}
	later := map[key]*shapeModel{}
	for _, m := range lists {
		if paged(m) && m.Op.Continued {
			later[keyOf(m)] = m
		}
	}
	byStock = map[*census.Stock][]pagedList{}
	for _, m := range lists {
		if paged(m) && !m.Op.Continued {
			list := pagedList{m, later[keyOf(m)]}
			m.fillsPage = list.continuations() > 0.5
			if byStock[m.Stock] == nil {
				stocks = append(stocks, m.Stock)
			}
			byStock[m.Stock] = append(byStock[m.Stock], list)
		}
	}
	return stocks, byStock
}

// count is what the pages prove of the objects at the slot's start: a list of k later pages holds
// more than k pages of objects, and at most k+1.
func (l pagedList) count(p pace) (c census.Count, ok bool) {
	const edge = 0.05 // The slot's edges cut some lists short.
	size, pages, first := l.first.Op.PageSize, l.continuations(), l.first.all()
	if l.later != nil {
		if l.first.timing.count > 0 && l.first.timing.quick() < size { // No full page takes under a microsecond an object.
			return c, false
		}
		c.AtLeast = size*max(1, math.Floor(pages+edge)) + 1
		c.Likely = max(size*(pages+l.lastFill(p)), 1.1*size)
	}
	if l.first.Selection == kube.Everything && first.count >= 2 && (l.later != nil || l.first.Client.Pages) {
		c.AtMost = size * max(1+math.Ceil(pages-edge), math.Ceil(c.AtLeast/size))
	}
	gained := float64(first.gained) / float64(first.count)
	c.AtLeast, c.Likely = max(0, c.AtLeast-gained), max(0, c.Likely-gained)
	if c.AtMost > 0 {
		c.AtMost = max(1, c.AtMost-gained)
	}
	return c, c.AtLeast > 0 || c.AtMost > 0
}

// lastFill is how full the last page is. Where it is the second, its time beside the first's tells.
func (l pagedList) lastFill(p pace) float64 {
	const evenVariance = 1.0 / 12
	first, later := &l.first.timing, &l.later.timing
	if math.Abs(l.continuations()-1) > 0.2 || first.count == 0 || later.count == 0 || first.quick() < 3*p.base {
		return 0.5
	}
	fill := min(1, max(0, (later.quick()-p.base)/(first.quick()-p.base)))
	variance := 0.01 + (0.1+p.jitter*p.jitter/2)/float64(later.count)
	return 0.5 + (fill-0.5)*evenVariance/(evenVariance+variance)
}

// agreed joins the counts that agree with the most others. One client may stop early, or fetch a page twice.
func agreed(counts []census.Count) (joined census.Count) {
	const maxCompared = 32
	counts = counts[:min(len(counts), maxCompared)]
	allows := func(c census.Count, objects float64) bool {
		return objects >= c.AtLeast && (c.AtMost == 0 || objects <= c.AtMost)
	}
	var best float64
	most := 0
	for _, candidate := range counts {
		votes := 0
		for _, c := range counts {
			if allows(c, candidate.AtLeast) {
				votes++
			}
		}
		if votes > most || votes == most && candidate.AtLeast > best {
			best, most = candidate.AtLeast, votes
		}
	}
	var likely, weights float64
	for _, c := range counts {
		if !allows(c, best) {
			continue
		}
		if c.AtMost > 0 && (joined.AtMost == 0 || c.AtMost < joined.AtMost) {
			joined.AtMost = c.AtMost
		}
		if c.AtLeast > 0 {
			width := max(1, c.AtMost-c.AtLeast)
			if c.AtMost == 0 {
				width = 10 * c.AtLeast
			}
			likely, weights = likely+c.Likely/(width*width), weights+1/(width*width)
		}
	}
	if joined.AtLeast = best; weights > 0 {
		joined.Likely = max(best, likely/weights)
	}
	if joined.AtMost > 0 {
		joined.Likely = min(joined.Likely, joined.AtMost)
	}
	return joined
}

// countPages finds what paged lists prove of each scope.
func (e *estimator) countPages(lists []*shapeModel) map[string]census.Count {
	listed, byCursors := map[string]census.Count{}, map[string]census.Count{}
	stocks, byStock := pagedLists(lists)
	for _, stock := range stocks {
		var counts []census.Count
		for _, list := range byStock[stock] {
			if c, ok := list.count(e.pace); ok {
				counts = append(counts, c)
				e.countCursors(list, byCursors)
			}
		}
		if len(counts) > 0 {
			listed[stock.Namespace] = agreed(counts)
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(byCursors)) {
		c := byCursors[namespace]
		if own := listed[namespace]; own.AtLeast == 0 && (own.AtMost == 0 || own.AtMost >= c.Likely) {
			listed[namespace] = census.Count{AtLeast: c.AtLeast, AtMost: own.AtMost, Likely: c.Likely}
		}
	}
	return listed
}

// countCursors reads the namespaces in which a list's pages began. Objects come in the order of their
// namespaces, so one in which k pages begin holds more than k-1 pages of them.
func (e *estimator) countCursors(list pagedList, counts map[string]census.Count) {
	if list.later == nil || list.first.Namespaced {
		return
	}
	size, lists := list.first.Op.PageSize, float64(list.first.all().count)
	for namespace, pages := range e.responses.cursors[list.later.Shape] {
		pages := float64(pages) / lists
		c := census.Count{AtLeast: size*max(0, math.Floor(pages+0.05)-1) + 1, Likely: size * pages}
		if c.AtLeast == 1 { // One page says only that the namespace is there.
			c.Likely = 1
		}
		if old := counts[namespace]; c.AtLeast > old.AtLeast || c.AtLeast == old.AtLeast && c.Likely > old.Likely {
			counts[namespace] = c
		}
	}
}

// bounded moves a belief in a scope's hidden objects to within what pages proved.
func bounded(c count, proved census.Count) belief {
	if proved.AtLeast > max(c.known, 1) {
		width := proved.AtLeast
		if proved.AtMost > 0 {
			width = max(1, proved.AtMost-proved.AtLeast)
		}
		hidden := max(proved.Likely, proved.AtLeast) - c.known
		if proved.AtMost == 0 && c.unnamed() > hidden {
			return c.hidden
		}
		return guess(hidden, min(width*width/12/(hidden*hidden), guessVariance))
	}
	if room := proved.AtMost - c.known; proved.AtMost > 0 && c.hidden.known() {
		if room < 1 {
			return belief{}
		}
		return c.hidden.below(math.Log(room))
	}
	return c.hidden
}
