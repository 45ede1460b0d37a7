package record

import (
	"strconv"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Requests are written a column at a time, after dictionaries of their callers and calls. An entry
// is one string of fields that NULs divide, so a reader recognises one that it has seen by its text.

const (
	fieldEnd = "\x00"
	groupEnd = "\n"
	// The entries that a decoder remembers may take this much text.
	maxInternedBytes = 16 << 20
)

// textColumns are in stored order.
func textColumns() [6]func(*model.Request) *string {
	return [...]func(*model.Request) *string{
		func(r *model.Request) *string { return &r.ID.Text },
		func(r *model.Request) *string { return &r.Namespace },
		func(r *model.Request) *string { return &r.Name },
		func(r *model.Request) *string { return &r.LabelSelector },
		func(r *model.Request) *string { return &r.FieldSelector },
		func(r *model.Request) *string { return &r.Owner },
	}
}

func writeRequests(w *sectionWriter, requests []model.Request) {
	writeShared(w, requests, func(r *model.Request) *model.Caller { return r.Caller }, appendCaller)
	writeShared(w, requests, func(r *model.Request) *model.Call { return r.Call }, appendCall)
	var previous model.Micros
	for i := range requests {
		r := &requests[i]
		w.id(r.ID.UUID)
		w.int(int64(r.Received - previous))
		w.int(int64(r.Ended - r.Received))
		previous = r.Received
	}
	for i := range requests {
		r := &requests[i]
		w.uint(uint64(r.Code))
		w.uint(uint64(r.Stage))
		w.uint(uint64(r.Flaws))
		w.uint(uint64(r.RequestBytes))
		w.uint(uint64(r.ResponseBytes))
		w.invalid = w.invalid || !validRequest(r)
	}
	for _, column := range textColumns() {
		for i := range requests {
			w.string(*column(&requests[i]))
		}
	}
}

func (d *Decoder) readRequests(in *sectionReader, requests []model.Request) {
	d.callers.read(in, requests, func(r *model.Request, c *model.Caller) { r.Caller = c }, parseCaller)
	d.calls.read(in, requests, func(r *model.Request, c *model.Call) { r.Call = c }, parseCall)
	var previous model.Micros
	for i := range requests {
		r := &requests[i]
		r.ID.UUID = in.id()
		r.Received = previous + model.Micros(in.int())
		r.Ended = r.Received + model.Micros(in.int())
		previous = r.Received
	}
	for i := range requests {
		r := &requests[i]
		r.Code, r.Stage, r.Flaws = uint16(in.uint()), model.Stage(in.uint()), model.Flaws(in.uint())
		r.RequestBytes, r.ResponseBytes = uint32(in.uint()), uint32(in.uint())
		in.broken = in.broken || !validRequest(r)
	}
	for _, column := range textColumns() {
		for i := range requests {
			*column(&requests[i]) = in.string()
		}
	}
}

func validRequest(r *model.Request) bool {
	return storable(r.Received, r.Ended) && r.Stage >= model.ResponseStarted && r.Stage <= model.ResponseComplete
}

// storable keeps out times that the store would refuse, and so block everything behind them.
func storable(start, end model.Micros) bool {
	return model.EarliestTime <= start && start <= end && end <= model.LatestTime
}

// writeShared writes a dictionary of the distinct values, then each request's index in it.
func writeShared[T any](w *sectionWriter, requests []model.Request, field func(*model.Request) *T, appendEntry func([]byte, *T) []byte) {
	var (
		entries []*T
		indexOf = make(map[*T]uint32, len(requests)/4)
		indexes = make([]uint32, len(requests))
	)
	for i := range requests {
		value := field(&requests[i])
		index, seen := indexOf[value]
		if !seen {
			index = uint32(len(entries))
			indexOf[value], entries = index, append(entries, value)
		}
		indexes[i] = index
	}
	w.uint(uint64(len(entries)))
	for _, entry := range entries {
		start := len(w.text)
		w.text = appendEntry(w.text, entry)
		w.uint(uint64(len(w.text) - start))
	}
	// Counting back from the next new entry makes each first use a zero, which compresses to nothing.
	var next uint32
	for _, index := range indexes {
		w.uint(uint64(next - index))
		next = max(next, index+1)
	}
}

// interned keeps one value for each dictionary entry, across records.
type interned[T any] struct {
	values map[string]*T
	bytes  int
}

func (known *interned[T]) read(in *sectionReader, requests []model.Request, set func(*model.Request, *T), parse func(string) *T) {
	entries := make([]*T, in.below(len(requests)+1))
	for i := range entries {
		if entries[i] = known.get(in.string(), parse); entries[i] == nil {
			in.broken = true
		}
	}
	next := 0
	for i := range requests {
		index := next - in.below(next+1)
		if index >= len(entries) {
			in.broken = true
			return
		}
		set(&requests[i], entries[index])
		next = max(next, index+1)
	}
}

func (known *interned[T]) get(entry string, parse func(string) *T) *T {
	if value, seen := known.values[entry]; seen {
		return value
	}
	if known.values == nil || known.bytes > maxInternedBytes {
		known.values, known.bytes = map[string]*T{}, 0
	}
	const overhead = 256
	entry = strings.Clone(entry) // or it would keep its whole record alive
	known.values[entry] = parse(entry)
	known.bytes += len(entry) + overhead
	return known.values[entry]
}

func appendFields(out []byte, fields ...string) []byte {
	for _, field := range fields {
		out = append(append(out, field...), fieldEnd...)
	}
	return out
}

func appendGroups(out []byte, groups []string) []byte {
	for _, group := range groups {
		out = append(append(out, group...), groupEnd...)
	}
	return out
}

func parseGroups(field string) []string {
	if field == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(field, groupEnd), groupEnd)
}

func appendCaller(out []byte, c *model.Caller) []byte {
	out = append(appendGroups(appendFields(out, c.User), c.Groups), fieldEnd...)
	return appendGroups(appendFields(out, c.UserAgent, c.Node, c.Impersonated), c.ImpersonatedGroups)
}

func parseCaller(entry string) *model.Caller {
	f := strings.Split(entry, fieldEnd)
	if len(f) != 6 {
		return nil
	}
	return &model.Caller{
		User: f[0], Groups: parseGroups(f[1]), UserAgent: f[2], Node: f[3],
		Impersonated: f[4], ImpersonatedGroups: parseGroups(f[5]),
	}
}

func appendCall(out []byte, c *model.Call) []byte {
	out = appendFields(out, c.Verb, c.Group, c.Version, c.Resource, c.Subresource, c.Path, c.RemovedIn)
	out = append(strconv.AppendUint(out, uint64(c.Limit), 10), fieldEnd...)
	return strconv.AppendUint(out, uint64(c.Traits), 10)
}

func parseCall(entry string) *model.Call {
	f := strings.Split(entry, fieldEnd)
	if len(f) != 9 {
		return nil
	}
	limit, limitErr := strconv.ParseUint(f[7], 10, 32)
	traits, traitsErr := strconv.ParseUint(f[8], 10, 16)
	if limitErr != nil || traitsErr != nil {
		return nil
	}
	return &model.Call{
		Verb: f[0], Group: f[1], Version: f[2], Resource: f[3], Subresource: f[4], Path: f[5], RemovedIn: f[6],
		Limit: uint32(limit), Traits: model.Traits(traits),
	}
}
