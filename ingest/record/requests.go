package record

import (
	"strconv"
	"strings"

	"github.com/kubetoll/kubetoll/internal/ground/lookup"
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
	writeShared(w, requests, func(r *model.Request) *model.Caller { return r.Caller }, prefetchCallers, appendCaller)
	writeShared(w, requests, func(r *model.Request) *model.Call { return r.Call }, func([]*model.Call) {}, appendCall)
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
		w.uint(uint64(r.Flaws) | uint64(r.WaitedMicros)<<8)
		w.uint(uint64(r.RequestBytes))
		w.uint(uint64(r.ResponseBytes))
		w.invalid = w.invalid || !validRequest(r)
	}
	for _, column := range textColumns() {
		for i := range requests {
			w.string(*column(&requests[i]))
		}
	}
	for i := range requests {
		r := &requests[i]
		w.uint(uint64(r.LoggedBytes - r.RequestBytes - r.ResponseBytes))
		w.uint(uint64(r.EarlierBytes))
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
		r.Code, r.Stage = uint16(in.uint()), model.Stage(in.uint())
		flaws := in.uint()
		r.Flaws, r.WaitedMicros = model.Flaws(flaws), uint32(flaws>>8)
		r.RequestBytes, r.ResponseBytes = uint32(in.uint()), uint32(in.uint())
		in.broken = in.broken || !validRequest(r)
	}
	for _, column := range textColumns() {
		for i := range requests {
			*column(&requests[i]) = in.string()
		}
	}
	for i := range requests {
		r := &requests[i]
		if r.LoggedBytes, r.EarlierBytes = 0, 0; in.format >= 2 {
			r.LoggedBytes, r.EarlierBytes = uint32(in.uint())+r.RequestBytes+r.ResponseBytes, uint32(in.uint())
		}
	}
}

func validRequest(r *model.Request) bool {
	return storable(r.Received, r.Ended) && r.Stage <= model.ResponseComplete
}

// storable keeps out times that the store would refuse, and so block everything behind them.
func storable(start, end model.Micros) bool {
	return model.EarliestTime <= start && start <= end && end <= model.LatestTime
}

// writeShared writes a dictionary of the distinct values, then each request's index in it.
func writeShared[T any](w *sectionWriter, requests []model.Request, field func(*model.Request) *T, prefetch func([]*T), appendEntry func([]byte, *T) []byte) {
	entries, indexes := make([]*T, 0, len(requests)), w.indexes[:0]
	w.indexOf.Clear()
	for i := range requests {
		value := field(&requests[i])
		index, seen := w.indexOf.Put(lookup.Number(value))
		if !seen {
			*index, entries = uint32(len(entries)), append(entries, value)
			lookup.Prefetch(value)
		}
		indexes = append(indexes, *index)
	}
	w.indexes = indexes
	prefetch(entries)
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

// prefetchCallers starts to fetch what appendCaller reads. A large cluster's callers are seldom in the processor's cache.
func prefetchCallers(callers []*model.Caller) {
	for _, c := range callers {
		lookup.PrefetchText(c.User)
		lookup.PrefetchText(c.Node)
		if len(c.Groups) > 0 {
			lookup.Prefetch(&c.Groups[0])
		}
	}
	for _, c := range callers {
		for _, group := range c.Groups {
			lookup.PrefetchText(group)
		}
	}
}

// interned keeps one value for each dictionary entry, across records.
type interned[T any] struct {
	printer lookup.Printer
	values  lookup.Cache[*T]
	entries []entry[T]
}

type entry[T any] struct {
	text  []byte
	key   lookup.Print
	value *T
}

func newInterned[T any]() interned[T] {
	return interned[T]{printer: lookup.NewPrinter(), values: lookup.Cache[*T]{Limit: maxInternedBytes}}
}

func (known *interned[T]) read(in *sectionReader, requests []model.Request, set func(*model.Request, *T), parse func(string) *T) {
	const overhead = 256
	entries := known.entries[:0]
	for range in.below(len(requests) + 1) {
		text := in.bytes()
		entries = append(entries, entry[T]{text: text, key: known.printer.Of(text)})
		known.values.Prefetch(entries[len(entries)-1].key)
	}
	known.entries = entries
	for i := range entries {
		e := &entries[i]
		var seen bool
		if e.value, seen = known.values.Get(e.key); !seen {
			e.value = parse(string(e.text))
			known.values.Put(e.key, e.value, len(e.text)+overhead)
		}
		in.broken = in.broken || e.value == nil
	}
	next := 0
	for i := range requests {
		index := next - in.below(next+1)
		if index >= len(entries) {
			in.broken = true
			return
		}
		set(&requests[i], entries[index].value)
		next = max(next, index+1)
	}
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
	// The first release takes the principal for one more impersonated group, so the format stays the same.
	return append(appendGroups(appendFields(out, c.UserAgent, c.Node, c.Impersonated), c.ImpersonatedGroups), c.Principal...)
}

func parseCaller(entry string) *model.Caller {
	f := strings.Split(entry, fieldEnd)
	if len(f) != 6 {
		return nil
	}
	groupsEnd := strings.LastIndex(f[5], groupEnd) + 1
	return &model.Caller{
		User: f[0], Groups: parseGroups(f[1]), UserAgent: f[2], Node: f[3],
		Impersonated: f[4], ImpersonatedGroups: parseGroups(f[5][:groupsEnd]), Principal: f[5][groupsEnd:],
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
