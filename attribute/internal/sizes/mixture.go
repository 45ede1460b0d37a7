package sizes

import (
	"cmp"
	"slices"

	"github.com/kubetoll/kubetoll/attribute/internal/kube"
)

// mixture is the answers that a shape may have had. Gzip, a form without contents or a selector that matches
// nothing each change a size tenfold or more, so no one bell curve covers them.
type mixture []alternative

// alternative is one way in which a shape may have been answered.
type alternative struct {
	chance float64
	client kube.Client
	share  float64
	// wire is the mean size of such responses.
	wire belief
}

// alternatives spells out a list's forms and selections. Of a selection's, only gzip matters beside the number matched.
func (m *shapeModel) alternatives() mixture {
	var all mixture
	trial, sum := *m, m.all()
	add := func(client kube.Client, share, chance, variance float64) {
		if chance < 1e-4 {
			return
		}
		trial.client, trial.share = client, share
		body := trial.body(sum)
		variance += client.EncodingVariance(m.profile, m.objectBytes)
		if m.Op.Answer == kube.Stream || !kube.MayCompress(body) {
			all = append(all, alternative{chance, client, share, beliefIn(body, variance)})
			return
		}
		for _, gzip := range [...]struct{ asked, chance float64 }{{0, 1 - client.Gzip}, {1, client.Gzip}} {
			if trial.client.Gzip = gzip.asked; gzip.chance > 0 {
				kept, gzipVariance := trial.compression(body)
				all = append(all, alternative{chance * gzip.chance, trial.client, share, beliefIn(body*kept, variance+gzipVariance)})
			}
		}
	}
	if m.Selection == kube.Some {
		m.selectivity.shares(m.inScope(sum), m.countVariance, func(share, chance float64) {
			variance := m.variance - m.countVariance + 0.08
			if share == 0 {
				variance = 0.1
			}
			add(m.client, share*m.share, chance, variance)
		})
		return all
	}
	for form, chance := range m.client.Forms {
		add(form, m.share, chance, m.variance)
	}
	return all
}

// weigh multiplies each chance by how well its alternative explains something.
func (x mixture) weigh(likelihood func(*alternative) float64) {
	sum := 0.0
	for i := range x {
		x[i].chance *= likelihood(&x[i]) + 1e-12
		sum += x[i].chance
	}
	for i := range x {
		x[i].chance /= sum
	}
}

// and takes in evidence on the size on the wire.
func (x mixture) and(evidence belief) {
	if evidence.known() {
		x.weigh(func(a *alternative) float64 {
			likelihood := a.wire.explains(evidence)
			a.wire = a.wire.and(evidence)
			return likelihood
		})
	}
}

// central calls visit with the alternatives of the middle half of the chance, by size, with weights that add up to 1.
// What is charged should be as likely too much as too little, and a far but unlikely size must not move it.
func (x mixture) central(visit func(a *alternative, weight float64)) {
	slices.SortStableFunc(x, func(a, b alternative) int { return cmp.Compare(a.wire.mean(), b.wire.mean()) })
	total, below := 0.0, 0.0
	for _, a := range x {
		total += a.chance
	}
	for i := range x {
		upTo := below + x[i].chance/total
		if weight := min(upTo, 0.75) - max(below, 0.25); weight > 0 {
			visit(&x[i], 2*weight)
		}
		below = upTo
	}
}

// belief is the one bell curve that stands for the mixture.
func (x mixture) belief() belief {
	var mean, total, variance float64
	x.central(func(a *alternative, weight float64) { mean += weight * a.wire.mean() })
	for _, a := range x {
		off := a.wire.mean() - mean
		total, variance = total+a.chance, variance+a.chance*(a.wire.variance()+min(off*off, 25))
	}
	return normal(mean, variance/total)
}

// largest is the logarithm of the largest size that is still plausible. The alternatives must be in order, as central leaves them.
func (x mixture) largest() float64 {
	above := 0.0
	for _, a := range slices.Backward(x) {
		if above += a.chance; above > 0.1 {
			return a.wire.mean()
		}
	}
	return x[0].wire.mean()
}

// client is the chance of each form.
func (x mixture) client(like kube.Client) kube.Client {
	var sum clientSum
	for _, a := range x {
		sum.add(a.client, a.chance)
	}
	return sum.mean(like)
}

// clientSum averages clients.
type clientSum struct{ weight, metadata, table, whole, protobuf, gzip float64 }

func (s *clientSum) add(c kube.Client, weight float64) {
	whole := weight * (1 - c.Metadata - c.Table)
	s.weight, s.metadata, s.table = s.weight+weight, s.metadata+weight*c.Metadata, s.table+weight*c.Table
	s.whole, s.protobuf, s.gzip = s.whole+whole, s.protobuf+whole*c.Protobuf, s.gzip+weight*c.Gzip
}

// mean sets a client's chances.
func (s *clientSum) mean(c kube.Client) kube.Client {
	c.Metadata, c.Table, c.Protobuf, c.Gzip = s.metadata/s.weight, s.table/s.weight, s.protobuf/max(s.whole, 1e-300), s.gzip/s.weight
	return c
}

// adopt makes the model say what its mixture does.
func (m *shapeModel) adopt() {
	var client clientSum
	m.share = 0
	m.mixture.central(func(a *alternative, weight float64) {
		client.add(a.client, weight)
		m.share += weight * a.share
	})
	m.client, m.wireFactor = client.mean(m.client), 1
	wire, all := m.mixture.belief(), m.all()
	m.wireFactor, m.variance = wire.size()/max(m.wire(all)/float64(all.count), 1), wire.variance()
}
