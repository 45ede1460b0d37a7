package attribute

import (
	"cmp"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// A span and its audit event take their times from one clock, a few handlers apart.
const spanSkew = model.Second

// spanIndex finds a request's span. Clients choose audit IDs, so the times must agree as well.
type spanIndex struct {
	first map[[16]byte]timedSize
	// repeated holds all the spans of an ID that has several, by start.
	repeated map[[16]byte][]timedSize
}

type timedSize struct {
	start model.Micros
	bytes int64
}

func (x *spanIndex) replace(spans []model.Span) {
	// No response is this large. The bound keeps sums far from overflow.
	const maxBytes = 1 << 40
	if x.first == nil {
		x.first, x.repeated = make(map[[16]byte]timedSize, len(spans)), map[[16]byte][]timedSize{}
	}
	clear(x.first)
	clear(x.repeated)
	for _, span := range spans {
		size := timedSize{span.Start, span.WireBytes}
		switch first, seen := x.first[span.ID]; {
		case size.bytes < 0 || size.bytes > maxBytes || seen && first == size:
		case !seen:
			x.first[span.ID] = size
		case x.repeated[span.ID] == nil:
			x.repeated[span.ID] = []timedSize{first, size}
		default:
			x.repeated[span.ID] = append(x.repeated[span.ID], size)
		}
	}
	for _, sizes := range x.repeated {
		slices.SortFunc(sizes, func(a, b timedSize) int {
			return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.bytes, b.bytes))
		})
	}
}

// size returns -1 if no span matches.
func (x *spanIndex) size(request *model.Request) int64 {
	if len(x.first) == 0 {
		return -1
	}
	best, ok := x.first[request.ID.UUID]
	if !ok {
		return -1
	}
	distance := func(s timedSize) model.Micros { return max(s.start-request.Received, request.Received-s.start) }
	if sizes := x.repeated[request.ID.UUID]; sizes != nil {
		i, _ := slices.BinarySearchFunc(sizes, request.Received, func(s timedSize, t model.Micros) int { return cmp.Compare(s.start, t) })
		best = sizes[min(i, len(sizes)-1)]
		if i > 0 && distance(sizes[i-1]) < distance(best) {
			best = sizes[i-1]
		}
	}
	skew := spanSkew
	if request.Flaws&model.InferredTime != 0 {
		skew = model.Hour
	}
	// The span may start late, since tracing comes after authentication.
	if best.start < request.Received-skew || best.start > max(request.Received, request.Ended)+skew {
		return -1
	}
	return best.bytes
}
