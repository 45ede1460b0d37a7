package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/kubetoll/kubetoll/internal/model"
)

// A request's last event replaces its earlier ones in request_facts, so stage_facts keeps their lengths.

// stageFact is the length of an event that a later one may replace.
type stageFact struct {
	received model.Micros
	bytes    uint32
	id       uint16
	stage    model.Stage
}

func (a stageFact) compare(b stageFact) int {
	return cmp.Or(cmp.Compare(a.received, b.received), cmp.Compare(a.id, b.id))
}

// shortID only has to tell apart the requests of one microsecond. The values are stored.
func shortID(id model.AuditID) uint16 {
	return uint16(xxhash.Sum64(id.UUID[:]) ^ xxhash.Sum64String(id.Text))
}

func (s *Store) writeStages(ctx context.Context, batches []model.Batch) error {
	var (
		clusters []string
		facts    []stageFact
	)
	for _, batch := range batches {
		for i := range batch.Requests {
			r := &batch.Requests[i]
			if r.Stage > model.ResponseStarted || r.LoggedBytes == 0 {
				continue
			}
			clusters, facts = append(clusters, batch.Cluster), append(facts, stageFact{r.Received, r.LoggedBytes, shortID(r.ID), r.Stage})
			if r.EarlierBytes > 0 {
				clusters, facts = append(clusters, batch.Cluster), append(facts, stageFact{r.Received, r.EarlierBytes, shortID(r.ID), model.RequestReceived})
			}
		}
	}
	if len(facts) == 0 {
		return nil
	}
	return s.insert(ctx, "stage_facts", column{"cluster", clusters},
		columnOf("received", facts, func(f *stageFact) int64 { return int64(f.received) }),
		columnOf("id", facts, func(f *stageFact) uint16 { return f.id }),
		columnOf("stage", facts, func(f *stageFact) uint8 { return uint8(f.stage) }),
		columnOf("bytes", facts, func(f *stageFact) uint32 { return f.bytes }))
}

// earlierStages holds each cluster's facts in order.
type earlierStages map[string][]stageFact

func (s *Store) readStages(ctx context.Context, stretches []model.Stretch) (earlierStages, error) {
	inside := anyStretch(stretches, func(interval model.Interval) string {
		return fmt.Sprintf("received >= %d AND received < %d", interval.From, interval.To)
	})
	var (
		cluster  string
		received []int64
		ids      []uint16
		stages   []uint8
		bytes    []uint32
		found    = earlierStages{}
	)
	// Arrays scan many times faster than rows.
	err := s.eachRow(ctx, []any{&cluster, &received, &ids, &stages, &bytes}, func() error {
		facts := found[cluster]
		for i, at := range received {
			facts = append(facts, stageFact{model.Micros(at), bytes[i], ids[i], model.Stage(stages[i])})
		}
		found[cluster] = facts
		return nil
	}, `SELECT cluster, groupArray(received), groupArray(id), groupArray(stage), groupArray(bytes)
		FROM stage_facts WHERE `+inside+" GROUP BY cluster, intDiv(received, 60000000)")
	if err != nil {
		return nil, fmt.Errorf("read the requests' earlier stages: %w", err)
	}
	for _, facts := range found {
		slices.SortFunc(facts, stageFact.compare)
	}
	return found, nil
}

// stageCursor follows requests that mostly come in the order of time.
type stageCursor struct {
	facts []stageFact
	// at is the first fact that is not before the last request.
	at int
}

// complete makes a request's EarlierBytes cover all its earlier stages, each once.
func (c *stageCursor) complete(r *model.Request) {
	if c.at > 0 && c.facts[c.at-1].received >= r.Received {
		c.at, _ = slices.BinarySearchFunc(c.facts, stageFact{received: r.Received}, stageFact.compare)
	}
	for c.at < len(c.facts) && c.facts[c.at].received < r.Received {
		c.at++
	}
	if c.at == len(c.facts) || c.facts[c.at].received != r.Received {
		return
	}
	rest, wanted := c.facts[c.at:], stageFact{received: r.Received, id: shortID(r.ID)}
	lengths := [...]uint32{model.RequestReceived: r.EarlierBytes, model.ResponseStarted: 0}
	for i, _ := slices.BinarySearchFunc(rest, wanted, stageFact.compare); i < len(rest) && rest[i].compare(wanted) == 0; i++ {
		if fact := rest[i]; fact.stage < min(r.Stage, model.Panic) {
			lengths[fact.stage] = max(lengths[fact.stage], fact.bytes)
		}
	}
	r.EarlierBytes = lengths[model.RequestReceived] + lengths[model.ResponseStarted]
}

// withStages completes each request of the stretches before it is visited. cluster says whose it is by then.
func (s *Store) withStages(ctx context.Context, stretches []model.Stretch, cluster *string, visit func(*model.Request)) (func(*model.Request), error) {
	stages, err := s.readStages(ctx, stretches)
	if len(stages) == 0 {
		return visit, err
	}
	current, cursor := *cluster, stageCursor{facts: stages[*cluster]}
	return func(r *model.Request) {
		if *cluster != current {
			current, cursor = *cluster, stageCursor{facts: stages[*cluster]}
		}
		cursor.complete(r)
		visit(r)
	}, nil
}

// packLogged leaves of an event's length what its other columns do not tell, which compresses far better.
// Zero stays zero.
func packLogged(r *model.Request) int32 {
	if r.LoggedBytes == 0 {
		return 0
	}
	rest := int32(r.LoggedBytes) - knownBytes(r)
	if rest <= 0 {
		rest--
	}
	return rest
}

func unpackLogged(rest int32, r *model.Request) {
	switch {
	case rest == 0:
		r.LoggedBytes = 0
	case rest < 0:
		r.LoggedBytes = uint32(rest + 1 + knownBytes(r))
	default:
		r.LoggedBytes = uint32(rest + knownBytes(r))
	}
}

// knownBytes adds up the texts of an event that are stored anyway. The object stands in the URI and in objectRef.
// Stored lengths depend on this sum, so it must never change.
func knownBytes(r *model.Request) int32 {
	caller, call := r.Caller, r.Call
	object := len(r.Name) + len(r.Namespace) + len(call.Group) + len(call.Version) + len(call.Resource) + len(call.Subresource) + len(call.Path)
	known := 2*(object+len(call.Verb)) + len(r.LabelSelector) + len(r.FieldSelector) + len(caller.User) + len(caller.UserAgent) + len(caller.Node)
	for _, group := range caller.Groups {
		known += len(group) + len(",")
	}
	return int32(r.RequestBytes+r.ResponseBytes) + int32(known)
}
