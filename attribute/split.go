package attribute

import (
	"cmp"
	"slices"
	"strings"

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

func (gs *groups) addMoment(group groupID, during model.Interval, weight float64) {
	moments, _ := gs.moments.Put(uint64(group))
	*moments = addMoment(*moments, moment{during, weight}, maxMoments)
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
	run     *Run
	census  *census.Census
	out     *rows
	holders map[*census.Resource]*census.Holders

	// shares is by namespace. Those that have had one are in namespaces, which is sorted by name unless one was just added.
	shares     []share
	namespaces []model.Text
	sorted     int
	platform   model.Text
	parts      []part
}

type share struct {
	amount        float64
	listed, given bool
}

type part struct {
	namespace model.Text
	amount    float64
}

func newSplitter(r *Run, objects *census.Census, out *rows) *splitter {
	return &splitter{run: r, census: objects, out: out, holders: map[*census.Resource]*census.Holders{}, platform: r.texts.Of(model.Platform)}
}

// split takes each piece of a quarter-hour by itself, unless that would make too many rows. Then it splits all
// the reads of a resource at once: each caller's and each namespace's totals stay, with far fewer rows.
func (s *splitter) split(pieces []piece) {
	expectedRows := 0
	for _, p := range pieces {
		expectedRows += max(len(p.op.resource.Stocks), len(s.census.Population(p.op.Stored).Holdings))
	}
	if expectedRows <= maxSplitRows {
		for i := range pieces {
			s.splitBlock(pieces[i:i+1], maxMoments)
		}
		return
	}
	type blockKey struct {
		label    label
		phase    phase
		initial  bool
		evidence evidence
	}
	var blocks [][]piece
	index := map[blockKey]int{}
	for _, p := range pieces {
		key := blockKey{p.op.label, p.key.phase, p.op.InitialEvents, p.evidence}
		if _, known := index[key]; !known {
			index[key], blocks = len(blocks), append(blocks, nil)
		}
		blocks[index[key]] = append(blocks[index[key]], p)
	}
	for _, block := range blocks {
		s.splitBlock(block, maxBlockMoments)
	}
}

func (s *splitter) splitBlock(block []piece, limit int) {
	var moments []moment
	for _, p := range block {
		own, sum := s.run.groups.moments.Get(uint64(p.group)), 0.0
		for _, m := range own {
			sum += m.weight
		}
		for _, m := range own {
			moments = addMoment(moments, moment{m.Interval, m.weight / sum * float64(p.Bytes+p.count)}, limit)
		}
	}
	for _, m := range moments {
		s.addShares(block[0].op, m)
	}
	namespaces, weights := s.takeShares()
	byPiece := make([]int64, len(block))
	for d := range model.DriverCount {
		total := int64(0)
		for i := range block {
			byPiece[i] = block[i].Amounts()[d]
			total += byPiece[i]
		}
		if total == 0 {
			continue
		}
		var used model.Quantities
		apportion.Staircase(byPiece, apportion.Split(total, weights), func(i, namespace int, amount int64) {
			used.Amounts()[d] = amount
			s.out.add(&block[i], block[i].actor, namespaces[namespace], used)
		})
	}
}

// addShares divides a moment's weight: a list's by objects, and a watch's by the events that it was sent.
func (s *splitter) addShares(op *operation, m moment) {
	sum := 0.0
	s.parts = s.parts[:0]
	add := func(namespace model.Text, amount float64) {
		if amount > 0 {
			s.parts, sum = append(s.parts, part{cmp.Or(namespace, s.platform), amount}), sum+amount
		}
	}
	if op.Answer == kube.Stream {
		s.run.history.EachWriter(op.resource, m.Interval, add)
	}
	if sum == 0 || op.InitialEvents {
		if s.holders[op.resource] == nil {
			s.holders[op.resource] = s.run.tally.Holders(op.resource, s.census.Population(op.Stored))
		}
		s.holders[op.resource].Each(m.From, add)
	}
	if sum == 0 {
		add(s.platform, 1)
	}
	s.shares = append(s.shares, make([]share, s.run.texts.Len()-len(s.shares))...)
	for _, p := range s.parts {
		own := &s.shares[p.namespace]
		if !own.listed {
			s.namespaces = append(s.namespaces, p.namespace)
		}
		*own = share{own.amount + m.weight*p.amount/sum, true, true}
	}
}

// takeShares returns the shares that were added since the last call, by the namespaces' names.
func (s *splitter) takeShares() (namespaces []model.Text, weights []float64) {
	if s.sorted < len(s.namespaces) {
		slices.SortFunc(s.namespaces, func(a, b model.Text) int { return strings.Compare(s.run.texts.At(a), s.run.texts.At(b)) })
		s.sorted = len(s.namespaces)
	}
	namespaces, weights = make([]model.Text, 0, len(s.parts)), make([]float64, 0, len(s.parts))
	for _, namespace := range s.namespaces {
		if own := &s.shares[namespace]; own.given {
			namespaces, weights = append(namespaces, namespace), append(weights, own.amount)
			*own = share{listed: true}
		}
	}
	return namespaces, weights
}
