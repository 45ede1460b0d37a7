package audit

import (
	"errors"
	"fmt"
	"io"

	"github.com/kubetoll/kubetoll/ingest/internal/jsonscan"
	"github.com/kubetoll/kubetoll/internal/model"
)

// ErrNotEventList means that a body is not one whole EventList.
var ErrNotEventList = errors.New("not an audit.k8s.io EventList")

// ListVisitor takes the item at index of an EventList: either a request, which is valid only during
// the call, or the reason why the item is malformed. An error from it ends the reading.
type ListVisitor func(index int, request *model.Request, malformed error) error

// DecodeList streams an EventList, as the apiserver's webhook posts it, and returns the number of
// items. It holds about one event in memory. Items at the stage RequestReceived are not visited.
//
// The error is source's or visit's own, ErrTooLarge, or wraps ErrNotEventList. Items may have been
// visited before it.
func (d *Decoder) DecodeList(source io.Reader, visit ListVisitor) (items int, err error) {
	d.window.Reset(source)
	defer func() {
		d.window.Reset(nil)
		d.Release()
	}()
	list := listReader{decoder: d, visit: visit}
	err = list.read()
	var syntax *jsonscan.SyntaxError
	switch {
	case errors.As(err, &syntax):
		err = fmt.Errorf("%w: expected %s after %d items", ErrNotEventList, syntax.Expected, list.items)
	case errors.Is(err, jsonscan.ErrIncomplete):
		err = fmt.Errorf("%w: the body ends early, after %d items", ErrNotEventList, list.items)
	}
	return list.items, err
}

type listReader struct {
	decoder *Decoder
	visit   ListVisitor
	request model.Request
	items   int
	isList  bool
}

func (l *listReader) read() error {
	window := &l.decoder.window
	if err := window.Each((*jsonscan.Cursor).Object, (*jsonscan.Cursor).NextMember, l.member); err != nil {
		return err
	}
	if !l.isList {
		return fmt.Errorf("%w: its kind is missing", ErrNotEventList)
	}
	if _, more := window.Next(); more {
		return fmt.Errorf("%w: more follows its end", ErrNotEventList)
	}
	return window.ReadErr()
}

func (l *listReader) member() error {
	window := &l.decoder.window
	var isKind, isItems bool
	err := window.Read(func(c *jsonscan.Cursor) {
		key := c.Key()
		isKind, isItems = string(key) == "kind", string(key) == "items"
	})
	if err != nil {
		return err
	}
	if isItems {
		return window.Each((*jsonscan.Cursor).Array, (*jsonscan.Cursor).NextElement, l.item)
	}
	var value []byte
	if err = window.Read(func(c *jsonscan.Cursor) { value = c.Skip() }); err != nil || !isKind {
		return err
	}
	if l.isList = string(value) == `"EventList"`; !l.isList {
		return fmt.Errorf("%w: it is of another kind", ErrNotEventList)
	}
	return nil
}

func (l *listReader) item() error {
	d, index := l.decoder, l.items
	if err := d.window.Read(d.event.scan); err != nil {
		var syntax *jsonscan.SyntaxError
		if !errors.As(err, &syntax) {
			return err
		}
		// As long as its brackets match, a malformed item ends where its neighbour begins.
		if err := d.window.Read(func(c *jsonscan.Cursor) { c.Skip() }); err != nil {
			return err
		}
		l.items++
		return l.visit(index, nil, fmt.Errorf("malformed event: %w", syntax))
	}
	l.items++
	switch counts, err := d.convert(&l.request, 0); {
	case err != nil:
		return l.visit(index, nil, err)
	case counts:
		return l.visit(index, &l.request, nil)
	}
	return nil
}
