package attribute

import (
	"maps"
	"slices"

	"github.com/kubetoll/kubetoll/attribute/internal/apportion"
	"github.com/kubetoll/kubetoll/attribute/internal/census"
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// A quarter-hour's shared reads are split one by one if that makes at most this many rows.
	maxSplitRows = 20_000
	// How many moments a group keeps apart, and how many a block of groups does.
	maxMoments, maxBlockMoments = 64, 8
)

// moment is when some lists were answered, or how long some watches ran.
type moment struct {
	model.Interval
	weight float64
}

func (g *group) addMoment(during model.Interval, weight float64) {
	g.moments = addMoment(g.moments, moment{during, weight}, maxMoments)
}

// addMoment merges a moment with the nearest one if they are equal, or if there are too many.
func addMoment(moments []moment, m moment, limit int) []moment {
	nearest, least := -1, model.LatestTime
	for i, known := range moments {
		if gap := max(known.From-m.From, m.From-known.From) + max(known.To-m.To, m.To-known.To); gap < least {
			nearest, least = i, gap
		}
	}
	if least > 0 && len(moments) < limit {
		return append(moments, m)
	}
	known := &moments[nearest]
	known.weight += m.weight
	known.From += model.Micros(float64(m.From-known.From) * m.weight / known.weight)
	known.To += model.Micros(float64(m.To-known.To) * m.weight / known.weight)
	return moments
}

// splitter divides the cluster-wide reads of callers that serve everyone.
type splitter struct {
	run    *Run
	census *census.Census
	out    *rows
}

// split takes each piece by itself, unless that would make too many rows. Then it splits all
// the reads of a resource at once: each caller's and each namespace's totals stay, with far fewer rows.
func (s splitter) split(pieces []piece) {
	expectedRows := map[uint32]int{}
	for _, p := range pieces {
		expectedRows[p.key.quarter] += max(len(p.op.resource.Stocks), len(s.census.Population(p.op.Stored).Holdings))
	}
	type blockKey struct {
		label    *label
		quarter  uint32
		phase    phase
		initial  bool
		evidence model.Evidence
	}
	var blocks [][]piece
	index := map[blockKey]int{}
	for i, p := range pieces {
		key := blockKey{p.op.label, p.key.quarter, p.key.phase, p.op.InitialEvents, p.evidence}
		if b, ok := index[key]; ok && expectedRows[key.quarter] > maxSplitRows {
			blocks[b] = append(blocks[b], p)
			continue
		}
		index[key], blocks = len(blocks), append(blocks, pieces[i:i+1:i+1])
	}
	for _, block := range blocks {
		if expectedRows[block[0].key.quarter] > maxSplitRows {
			s.splitBlock(block, maxBlockMoments)
		} else {
			s.splitBlock(block, maxMoments)
		}
	}
}

func (s splitter) splitBlock(block []piece, limit int) {
	var moments []moment
	for _, p := range block {
		sum := 0.0
		for _, m := range p.moments {
			sum += m.weight
		}
		for _, m := range p.moments {
			moments = addMoment(moments, moment{m.Interval, m.weight / sum * float64(p.Bytes+p.count)}, limit)
		}
	}
	shares := map[string]float64{}
	for _, m := range moments {
		s.addShares(shares, block[0].op, m)
	}
	namespaces := slices.Sorted(maps.Keys(shares))
	weights := make([]float64, len(namespaces))
	for i, namespace := range namespaces {
		weights[i] = shares[namespace]
	}
	// Reads use only these two drivers.
	for _, driver := range [...]func(*model.Quantities) *int64{
		func(q *model.Quantities) *int64 { return &q.Requests },
		func(q *model.Quantities) *int64 { return &q.Bytes },
	} {
		byPiece, total := make([]int64, len(block)), int64(0)
		for i := range block {
			byPiece[i] = *driver(&block[i].Quantities)
			total += byPiece[i]
		}
		apportion.Staircase(byPiece, apportion.Split(total, weights), func(i, namespace int, amount int64) {
			var used model.Quantities
			*driver(&used) = amount
			s.out.add(&block[i], block[i].actor, namespaces[namespace], used)
		})
	}
}

// addShares divides a moment's weight: a list's by objects, and a watch's by the events that it was sent.
func (s splitter) addShares(shares map[string]float64, op *operation, m moment) {
	type part struct {
		namespace string
		amount    float64
	}
	parts := make([]part, 0, len(op.resource.Stocks))
	sum := 0.0
	add := func(namespace string, amount float64) {
		if amount > 0 {
			parts, sum = append(parts, part{namespace, amount}), sum+amount
		}
	}
	if op.Answer == kube.Stream {
		s.run.history.EachWriter(op.Stored, m.Interval, add)
	}
	if sum == 0 || op.InitialEvents {
		s.run.tally.EachHolder(op.resource, s.census.Population(op.Stored), m.From, add)
	}
	if sum == 0 {
		add("", 1)
	}
	for _, p := range parts {
		if p.namespace == "" {
			p.namespace = model.Platform
		}
		shares[p.namespace] += m.weight * p.amount / sum
	}
}
