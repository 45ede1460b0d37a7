package api

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/faces/ask"
	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
)

// route is a question, without the type of its answer.
type route struct {
	name, summary string
	// kept routes are answered from a cache, so that they are always quick.
	kept bool
	// parameters declares them afresh.
	parameters func() *parameters
	formats    []format
	// shapes are the types that its JSON may be written from.
	shapes func() ([]reflect.Type, error)
	paged  bool
	answer func(context.Context, *call) (reply, error)
}

type format struct{ name, contentType string }

// call is one request that was let in.
type call struct {
	api    *api
	route  route
	viewer access.Viewer
	caller *caller
	values url.Values
}

// key is the same for calls that get the same answer, whichever page of it they want.
func (c *call) key() string {
	values := maps.Clone(c.values)
	values.Del(cursorParameter)
	values.Del(limitParameter)
	return fmt.Sprintf("%s %s %q %s", c.route.name, c.viewer.Role(), c.viewer.Teams(), values.Encode())
}

// asking makes a route of a question. Its parameters are the question's flags. Each call gets a new question of that kind.
func asking[Answer any](kind ask.Question[Answer], name, summary string, traits ...trait[Answer]) route {
	var with typed[Answer]
	for _, trait := range traits {
		trait(&with)
	}
	r := route{name: name, summary: summary, kept: with.kept, paged: with.cut != nil || with.place != nil}
	for _, f := range kind.Formats() {
		r.formats = append(r.formats, format{f.Name, f.ContentType})
	}
	declare := func() (ask.Question[Answer], *parameters) {
		question := reflect.New(reflect.TypeOf(kind).Elem()).Interface().(ask.Question[Answer])
		return question, newParameters(question.Declare, ask.FormatNames(question), with.cut != nil)
	}
	r.parameters = func() *parameters {
		_, declared := declare()
		return declared
	}
	r.shapes = func() ([]reflect.Type, error) {
		question, _ := declare()
		return with.shapes(question)
	}
	r.answer = func(ctx context.Context, c *call) (reply, error) {
		question, declared := declare()
		if err := declared.set(c.values); err != nil {
			return reply{}, err
		}
		return with.answer(ctx, c, question, declared)
	}
	return r
}

// typed is what a route knows of the type of its answer.
type typed[Answer any] struct {
	kept bool
	// cut keeps some of an answer's rows, and says how many there were. It is nil for an answer that is no list.
	cut func(answer *Answer, from, count int) (total int)
	// place is set in its stead if the question has a limit and a cursor of its own.
	place func(*Answer) (total, next int64)
	// variants are answers whose JSON has another shape than the zero one's.
	variants []Answer
}

type trait[Answer any] func(*typed[Answer])

func kept[Answer any](t *typed[Answer]) { t.kept = true }

func alsoLike[Answer any](variant Answer) trait[Answer] {
	return func(t *typed[Answer]) { t.variants = append(t.variants, variant) }
}

// pagedBy names the answer's rows.
func pagedBy[Answer, Row any](rowsOf func(*Answer) *[]Row) trait[Answer] {
	return func(t *typed[Answer]) {
		t.cut = func(answer *Answer, from, count int) int {
			rows := rowsOf(answer)
			total := len(*rows)
			*rows = (*rows)[min(from, total):min(from+count, total)]
			return total
		}
	}
}

// pagedByItself takes a function whose next is zero on the last page.
func pagedByItself[Answer any](place func(*Answer) (total, next int64)) trait[Answer] {
	return func(t *typed[Answer]) { t.place = place }
}

// pagedList suits an answer that is only rows.
func pagedList[Row any]() trait[[]Row] { return pagedBy(func(rows *[]Row) *[]Row { return rows }) }

func (t *typed[Answer]) answer(ctx context.Context, c *call, question ask.Question[Answer], declared *parameters) (reply, error) {
	if personal, ok := question.(interface{ AskedBy(access.Viewer) }); ok {
		personal.AskedBy(c.viewer)
	}
	if err := question.Check(); err != nil {
		return reply{}, err
	}
	fetch := func() (Answer, error) {
		return inTurn(ctx, c.caller, func(ctx context.Context) (Answer, error) {
			return question.Answer(ctx, c.viewer.Narrow(c.api.whole), c.api.Config())
		})
	}
	var (
		answer Answer
		out    reply
		err    error
	)
	// Only JSON is paged. The other formats are files, which are of use only whole.
	switch {
	case t.cut != nil && declared.format == "json":
		answer, out.page, err = turnPage(c, declared, t.cut, fetch)
	case t.cut != nil && (declared.Changed(limitParameter) || declared.Changed(cursorParameter)):
		err = model.Mistakef("only JSON is paged, and %s comes whole: leave out --limit and --cursor", declared.format)
	default:
		answer, err = fetch()
	}
	if err != nil {
		return reply{}, err
	}
	if t.place != nil {
		total, next := t.place(&answer)
		if out.page = (&page{total: int(total)}); next != 0 {
			out.page.next = strconv.FormatInt(next, 10)
		}
	}
	var body bytes.Buffer
	chosen := question.Formats()[slices.Index(ask.FormatNames(question), declared.format)]
	err = chosen.Write(&body, &answer)
	out.contentType, out.body = chosen.ContentType, body.Bytes()
	return out, err
}

// shapes asks the very function that writes the answers, so the document cannot say anything else.
func (t *typed[Answer]) shapes(question ask.Question[Answer]) (types []reflect.Type, err error) {
	for _, format := range question.Formats() {
		if format.ContentType != ask.JSONType {
			continue
		}
		for _, answer := range append(make([]Answer, 1), t.variants...) {
			var shape view.Shape
			if err := format.Write(&shape, &answer); err != nil {
				return nil, err
			}
			types = append(types, shape.Type)
		}
	}
	return types, nil
}
