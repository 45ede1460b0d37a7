package sizes

import (
	"math"

	"github.com/kubetoll/kubetoll/attribute/internal/kube"
)

const (
	// The share of the objects that a selector is taken to match, where their names give no hint.
	mostShare            = 0.9
	someOfNamespaceShare = 0.25
	someOfClusterShare   = 0.03
	rareShare            = 0.01
	maxFamiliesToCompare = 2000
)

// selectivity is what share of the bytes in scope a selector may match: nothing, what names suggest, or the usual.
type selectivity struct {
	nothing, hinted float64
	// named is the share that the hint gives if the log has named all that match.
	named float64
	// hint and usual are beliefs in the share's logarithm.
	hint, usual belief
}

// selectivityOf compares a selector with the names in a scope, which holds so many bytes in all.
func selectivityOf(m *shapeModel, shelves []*shelf, all float64) selectivity {
	if kube.SelectsRarities(m.Detail) {
		return selectivity{nothing: 0.5, usual: normal(math.Log(rareShare), 2)}
	}
	s := selectivity{nothing: 0.2, usual: normal(math.Log(someOfClusterShare), 2.5)}
	if m.Namespaced {
		s = selectivity{nothing: 0.1, usual: normal(math.Log(someOfNamespaceShare), 1)}
	}
	required := kube.Requirements(m.Detail)
	type match struct{ bytes, chance float64 }
	matches, unnamed, compared := make([]match, len(required)), 0.0, 0
	for _, shelf := range shelves {
		if compared > maxFamiliesToCompare {
			break
		}
		compared, unnamed = compared+len(shelf.items), unnamed+shelf.items[0].members*shelf.items[0].size
		for _, it := range shelf.items {
			for i, r := range required {
				if chance := r.Chance(shelf.namespace, it.family); chance > matches[i].chance {
					matches[i] = match{it.members * it.size, chance}
				} else if chance == matches[i].chance {
					matches[i].bytes += it.members * it.size
				}
			}
		}
	}
	// An object must meet every requirement, so the narrowest of the credible matches decides.
	var best match
	for _, match := range matches {
		credible := match.chance > 0.5
		if match.chance > 0 && match.bytes > 0 && (best.chance == 0 || credible && (best.chance <= 0.5 || match.bytes < best.bytes)) {
			best = match
		}
	}
	if best.chance > 0 {
		// The log may have named only some of the objects that match.
		more := unnamed * s.usual.size() / 4
		s.hinted, s.hint = min(best.chance, 0.98), normal(math.Log(min(1, (best.bytes+more)/all)), 0.2+more/(best.bytes+more))
		s.named, s.nothing = min(1, best.bytes/all), s.nothing*(1-s.hinted)
	}
	return s
}

// shares yields each share on a ladder from nothing to all the objects, with its chance.
// The top rungs allow for more objects than were counted.
func (s selectivity) shares(objects, countVariance float64, yield func(share, chance float64)) {
	const step = 0.8
	yield(0, s.nothing)
	if s.hinted > 0 {
		yield(s.named, s.hinted*hintHolds)
	}
	lowest, highest := -math.Log(max(objects, 1)), math.Sqrt(countVariance)+0.01
	below := func(b belief, x float64) float64 {
		if !b.known() {
			return 0
		}
		return math.Erfc((b.mean()-x)/math.Sqrt(2*(b.variance()+countVariance))) / 2
	}
	passed := 0.0
	for x := lowest; x < highest; x += step {
		edge := x + step/2
		if x+step >= highest {
			edge = math.Inf(1)
		}
		upTo := (1-s.nothing-s.hinted)*below(s.usual, edge) + s.hinted*(1-hintHolds)*below(s.hint.moved(0, 0.3), edge)
		yield(math.Exp(x), upTo-passed)
		passed = upTo
	}
}

// hintHolds is the part of a hint's chance that lies on the named objects alone.
const hintHolds = 0.5
