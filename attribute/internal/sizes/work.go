package sizes

import (
	"math"

	"github.com/kubetoll/kubetoll/attribute/internal/kube"
)

// Work is what the apiserver did for one of a shape's responses, on average.
type Work struct {
	// Scanned counts the objects that it looked at, and Returned those that it sent. For a watch they are
	// the objects that it began with, and for a request on one object both are 1.
	Scanned, Returned float32
	// InScope counts the objects in a list's namespace or cluster, before selectors and paging.
	InScope float32
	// Events counts the changes that a watch was sent.
	Events float32
	// ObjectBytes is the size of one whole object in JSON.
	ObjectBytes float32
	// Bytes is the body as it was encoded, before gzip.
	Bytes float32
	// Variance is that of the logarithm of Bytes.
	Variance float32
	// Protobuf, Table and Compressed are the chances that the body was so.
	Protobuf, Table, Compressed float32
}

// Work covers measured requests too. It is as of the last estimate.
func (s *Shape) Work() Work { return s.work }

// Durations sums up how long a shape's requests took.
type Durations struct {
	// Count is of the requests that had a duration. If it is zero, so is the rest.
	Count uint32
	// Quick is a soft minimum in microseconds, and Unsteadiness the coefficient of variation of their inverses.
	Quick, Unsteadiness float64
}

// Durations covers measured requests too.
func (s *Shape) Durations() Durations {
	if s.timing.count == 0 {
		return Durations{}
	}
	return Durations{s.timing.count, s.timing.quick(), s.timing.unsteadiness()}
}

// settleWork works back from the bytes on the wire, so that it holds whatever metrics and spans showed.
func (m *shapeModel) settleWork() {
	all, wire := m.all(), float64(m.measuredBytes)
	if all.count == 0 {
		return
	}
	for _, s := range m.samples {
		wire += s.bytes
	}
	share, _ := m.compression(m.body(all))
	body, whole := wire/float64(all.count)/share, 1-m.client.Metadata-m.client.Table
	m.work = Work{
		ObjectBytes: float32(m.objectBytes), Bytes: float32(body), Variance: float32(m.variance),
		Protobuf: float32(whole*m.client.Protobuf + m.client.Metadata), Table: float32(m.client.Table),
		Compressed: float32(math.Log(share) / math.Log(m.profile.Gzip)),
	}
	switch {
	case m.Outcome != kube.Succeeded || m.Op.Answer == kube.Fixed:
	case m.Op.Answer == kube.Object:
		m.work.Scanned, m.work.Returned, m.work.ObjectBytes = 1, 1, float32(body/m.encoding())
	default:
		m.work.Scanned, m.work.Returned = float32(m.scanned(all)), float32(m.objects(all))
		m.work.InScope, m.work.Events = float32(m.inScope(all)), float32(m.events(all))
	}
}
