// Package audit decodes Kubernetes audit events into requests.
//
// It reads each event once and keeps only an allow-list of fields. Bodies, annotations and the
// request URI never survive, and no error quotes the input.
package audit

import (
	"errors"
	"fmt"

	"github.com/kubetoll/kubetoll/ingest/internal/jsonscan"
	"github.com/kubetoll/kubetoll/internal/ground/lookup"
	"github.com/kubetoll/kubetoll/internal/model"
)

// MaxEventBytes is the size of the largest event that is read.
const MaxEventBytes = jsonscan.MaxValueBytes

var (
	// ErrNotEvent means that a JSON object has no audit ID.
	ErrNotEvent = errors.New("not an audit event: it has no auditID")
	// ErrTooLarge means that an event is over MaxEventBytes.
	ErrTooLarge = jsonscan.ErrTooLarge
)

// Decoder turns events into requests. It shares equal callers and calls among its results
// through caches of bounded size, so keep it for many events. It serves one goroutine at a time.
type Decoder struct {
	event   event
	printer lookup.Printer
	callers lookup.Cache[*model.Caller]
	calls   lookup.Cache[*model.Call]
	arena   arena
	strings stringCache
	clock   clock
	// Scratch space, each for one use at a time.
	key, uri, unescaped []byte
}

// NewDecoder returns a Decoder with empty caches.
func NewDecoder() *Decoder {
	return &Decoder{
		printer: lookup.NewPrinter(),
		callers: lookup.Cache[*model.Caller]{Limit: callerCacheBytes},
		calls:   lookup.Cache[*model.Call]{Limit: callCacheBytes},
		strings: newStringCache(),
	}
}

// Decode reads one event into request, which keeps no part of text. It reports false for an event
// at the stage RequestReceived, which does not count. Of that it reads only the ID, the time and the length, or else nothing.
func (d *Decoder) Decode(text []byte, request *model.Request) (counts bool, err error) {
	if len(text) > MaxEventBytes {
		return false, ErrTooLarge
	}
	cursor := jsonscan.Cursor{Data: text}
	d.event.scan(&cursor)
	if cursor.End(); cursor.Err != nil {
		return false, fmt.Errorf("malformed event: %w", cursor.Err)
	}
	return d.convert(request, 0)
}

// DecodeFirst is Decode for text that may go on after the event. It also returns the event's size.
func (d *Decoder) DecodeFirst(text []byte, request *model.Request) (size int, counts bool, err error) {
	cursor := jsonscan.Cursor{Data: text}
	d.event.scan(&cursor)
	switch {
	case cursor.Err != nil:
		return 0, false, fmt.Errorf("malformed event: %w", cursor.Err)
	case cursor.At > MaxEventBytes:
		return 0, false, ErrTooLarge
	}
	counts, err = d.convert(request, 0)
	return cursor.At, counts, err
}

// Release lets go of the text last decoded, so that an idle Decoder does not pin a large buffer.
func (d *Decoder) Release() { d.event = event{} }

// Recover reads the start of an event that was cut short, as Decode reads a whole one. It fails
// unless the ID, stage, verb and user survive. If the event's own time is lost, loggedAt stands in.
func (d *Decoder) Recover(text []byte, loggedAt model.Micros, request *model.Request) (counts bool, err error) {
	cursor := jsonscan.Cursor{Data: text}
	e := &d.event
	e.scan(&cursor)
	switch {
	case e.unanswered():
		*request = model.Request{}
		return false, nil
	case len(e.id) == 0:
		return false, ErrNotEvent
	case !e.hasUser:
		return false, errors.New("the event is cut short before its user")
	case len(e.received) == 0 && len(e.timestamp) == 0 && loggedAt == 0:
		return false, errors.New("the event is cut short before its time, and nothing around it gives one")
	}
	e.truncated = true
	return d.convert(request, loggedAt)
}

// convert makes a request of the event just scanned.
func (d *Decoder) convert(request *model.Request, loggedAt model.Micros) (counts bool, err error) {
	e := &d.event
	if e.unanswered() {
		*request = model.Request{ID: model.ParseAuditID(jsonscan.Unescape(&d.unescaped, e.id))}
		if d.setTimes(request, 0) == nil && len(e.id) > 0 {
			request.LoggedBytes = e.size
		}
		return false, nil
	}
	if len(e.id) == 0 {
		return false, ErrNotEvent
	}
	if len(e.verb) == 0 {
		return false, errors.New("the event has no verb")
	}
	if e.mayBeFlattened && !e.hasUser {
		return false, errors.New("the event's fields are flattened")
	}
	// The caller's place in its cache is fetched while the rest is decoded.
	caller, callerCost := d.callerPrint()
	d.callers.Prefetch(caller)
	*request = model.Request{
		ID:            model.ParseAuditID(jsonscan.Unescape(&d.unescaped, e.id)),
		RequestBytes:  e.request.size,
		ResponseBytes: e.response.size,
		LoggedBytes:   e.size,
		Code:          e.code,
	}
	if e.truncated {
		request.Flaws = model.Truncated
	}
	if request.Stage, err = parseStage(e.stage); err != nil {
		return false, err
	}
	if err = d.setTimes(request, loggedAt); err != nil {
		return false, err
	}
	request.WaitedMicros = uint32(min(e.waited.Microseconds(), int64(request.Ended-request.Received)))
	d.setCall(request)
	d.setObject(request)
	request.Caller, err = d.caller(caller, callerCost)
	return err == nil, err
}

func parseStage(text []byte) (model.Stage, error) {
	switch string(text) {
	case "ResponseComplete":
		return model.ResponseComplete, nil
	case "ResponseStarted":
		return model.ResponseStarted, nil
	case "Panic":
		return model.Panic, nil
	}
	return 0, errors.New("the event's stage is missing or unknown")
}

func (d *Decoder) setObject(request *model.Request) {
	e := &d.event
	name := e.target.name
	if len(name) == 0 && string(e.verb) == "create" {
		// Only the response has a generated name.
		if name = e.response.name; len(name) == 0 {
			name = e.request.name
		}
	}
	request.Namespace = d.ownText(e.target.namespace, maxWordBytes)
	request.Name = d.ownText(name, maxNameBytes)

	owned := &e.response
	if len(owned.ownerName) == 0 {
		owned = &e.request
	}
	if len(owned.ownerName) > 0 {
		d.key = append(append(append(d.key[:0], clip(owned.ownerKind, maxWordBytes)...), '/'), clip(owned.ownerName, maxNameBytes)...)
		request.Owner = d.ownText(d.key, maxNameBytes)
	}
}
