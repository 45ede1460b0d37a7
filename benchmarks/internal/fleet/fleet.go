// Package fleet stretches the recordings into the audit log of a large cluster.
//
// Hundreds of copies of a recording play at once, each in its own namespaces. Every request has a
// random audit ID, and comes from a random copy, node and service account. Names of pods, replica
// sets and events change each time that a copy starts over.
package fleet

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"
)

// Shape is the size of a fleet.
type Shape struct {
	Nodes, Namespaces, Accounts int
	// BodiesOneIn is how many copies there are for each that logs the bodies of writes. Zero means none does.
	BodiesOneIn int
	// LastStageOnly leaves out the events that kubetoll's own audit policy omits or that a later one replaces.
	LastStageOnly bool
}

// Large has 20,000 callers, counting its nodes. A quarter of it logs bodies.
func Large() Shape { return Shape{Nodes: 5000, Namespaces: 2000, Accounts: 15000, BodiesOneIn: 4} }

// The recordings' tenant namespaces hold about this many service accounts each.
const recordedAccounts = 2.25

// Generator writes the same events for the same shape and calls.
type Generator struct {
	shape   Shape
	random  *rand.Rand
	copies  []playback
	request request
}

// playback is one copy of a recording, and how far it has played.
type playback struct {
	templates   []template
	next, round int
}

// request is what fills the holes of one request's events.
type request struct {
	copy, round, node, account int
	id                         [16]byte
	received, ended            []byte
}

// New reads the recordings.
func New(shape Shape) (*Generator, error) {
	metadata, err := readTemplates("metadata")
	if err != nil {
		return nil, err
	}
	mixed := metadata
	if shape.BodiesOneIn > 0 {
		if mixed, err = readTemplates("mixed"); err != nil {
			return nil, err
		}
	}
	g := &Generator{shape: shape, random: rand.New(rand.NewPCG(1, 2))}
	for i := range max(shape.Namespaces/len(tenantNamespaces()), 1) {
		templates := metadata
		if shape.BodiesOneIn > 0 && i%shape.BodiesOneIn == 0 {
			templates = mixed
		}
		g.copies = append(g.copies, playback{templates: templates, next: g.random.IntN(len(templates))})
	}
	return g, nil
}

// Append adds the events of one request that ends at the given time, each followed by separator.
// It returns how many events that were.
func (g *Generator) Append(out []byte, ended time.Time, separator byte) ([]byte, int) {
	r := &g.request
	r.copy = g.random.IntN(len(g.copies))
	playing := &g.copies[r.copy]
	recorded := playing.templates[playing.next]
	r.round = playing.round
	if playing.next++; playing.next == len(playing.templates) {
		playing.next, playing.round = 0, playing.round+1
	}
	r.node = g.random.IntN(g.shape.Nodes)
	r.account = int(g.random.Float64() * float64(g.shape.Accounts) / recordedAccounts / float64(g.shape.Namespaces))
	binary.BigEndian.PutUint64(r.id[:], g.random.Uint64())
	binary.BigEndian.PutUint64(r.id[8:], g.random.Uint64())
	duration := time.Duration(float64(recorded.duration) * (0.5 + g.random.Float64()))
	r.received, r.ended = appendTime(r.received[:0], ended.Add(-duration)), appendTime(r.ended[:0], ended)

	events := recorded.events
	if g.shape.LastStageOnly {
		events = events[len(events)-1:]
	}
	for i, event := range events {
		for j := range event {
			out = r.fill(append(out, event[j].text...), &event[j], i == len(events)-1)
		}
		out = append(out, separator)
	}
	return out, len(events)
}

// WriteLog writes a log file of requests spread over a period, and returns its number of events.
func (g *Generator) WriteLog(w io.Writer, requests int, start time.Time, period time.Duration) (events int, err error) {
	buffered := bufio.NewWriterSize(w, 1<<20)
	gap := float64(period) / float64(requests)
	for i := range requests {
		text, n := g.Append(buffered.AvailableBuffer(), start.Add(time.Duration((float64(i)+g.random.Float64())*gap)), '\n')
		if _, err := buffered.Write(text); err != nil {
			return events, err
		}
		events += n
	}
	return events, buffered.Flush()
}

// Batch is a webhook body.
type Batch struct {
	Body             []byte
	Events, Requests int
}

// BatchEvents is the apiserver's default for --audit-webhook-batch-max-size.
const BatchEvents = 400

// Batch makes a full webhook body of requests that end from start on, gap apart.
func (g *Generator) Batch(start time.Time, gap time.Duration) Batch {
	return g.BatchOf(BatchEvents, start, gap)
}

// BatchOf is Batch for a number of events.
func (g *Generator) BatchOf(events int, start time.Time, gap time.Duration) Batch {
	batch := Batch{Body: append(make([]byte, 0, events*1400), `{"kind":"EventList","apiVersion":"audit.k8s.io/v1","metadata":{},"items":[`...)}
	for ; batch.Events < events; batch.Requests++ {
		var n int
		batch.Body, n = g.Append(batch.Body, start.Add(time.Duration((float64(batch.Requests)+g.random.Float64())*float64(gap))), ',')
		batch.Events += n
	}
	batch.Body = append(batch.Body[:len(batch.Body)-1], "]}\n"...)
	return batch
}

func (r *request) fill(out []byte, p *piece, lastStage bool) []byte {
	switch p.hole {
	case auditIDHole:
		return appendUUID(out, r.id)
	case receivedHole:
		return append(out, r.received...)
	case stageTimeHole:
		if lastStage {
			return append(out, r.ended...)
		}
		return append(out, r.received...)
	case namespaceHole:
		return r.appendNamespace(out, p)
	case accountHole:
		out = append(append(r.appendNamespace(out, p), ':'), p.recorded...)
		return strconv.AppendInt(append(out, '-'), int64(r.account), 10)
	case nodeHole:
		return strconv.AppendInt(out, int64(r.node), 10)
	case uuidHole:
		// UIDs and token IDs differ between callers, and between the objects of two copies.
		var id [16]byte
		seed := mix(p.key + uint64(r.copy)<<32 + uint64(r.account))
		binary.BigEndian.PutUint64(id[:], seed)
		binary.BigEndian.PutUint64(id[8:], mix(seed))
		return appendUUID(out, id)
	case suffixHole:
		alphabet, seed := "bcdfghjklmnpqrstvwxz2456789", p.key+uint64(r.copy)<<32+uint64(r.round)
		if len(p.recorded) == 16 {
			alphabet = "0123456789abcdef"
		}
		for range len(p.recorded) {
			seed = mix(seed)
			out = append(out, alphabet[seed%uint64(len(alphabet))])
		}
	}
	return out
}

func (r *request) appendNamespace(out []byte, p *piece) []byte {
	out = append(out, tenantNamespaces()[p.index]...)
	return strconv.AppendInt(append(out, '-'), int64(r.copy), 10)
}

func appendTime(out []byte, t time.Time) []byte {
	// The standard layout has a fast path.
	out = t.UTC().AppendFormat(out, time.RFC3339)
	out = strconv.AppendInt(out[:len(out)-1], int64(1_000_000+t.Nanosecond()/1000), 10)
	out[len(out)-7] = '.'
	return append(out, 'Z')
}

func appendUUID(out []byte, id [16]byte) []byte {
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	for _, part := range [...][]byte{id[:4], id[4:6], id[6:8], id[8:10]} {
		out = append(hex.AppendEncode(out, part), '-')
	}
	return hex.AppendEncode(out, id[10:])
}

// mix scrambles a number.
func mix(x uint64) uint64 {
	x = (x ^ x>>31) * 0x9e3779b97f4a7c15
	return x ^ x>>29 + 1
}

// Twin plays the same recordings with other IDs and times, and spares the second that New takes to read them.
func (g *Generator) Twin() *Generator {
	return &Generator{shape: g.shape, random: rand.New(rand.NewPCG(g.random.Uint64(), 2)), copies: slices.Clone(g.copies)}
}
