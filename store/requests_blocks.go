package store

import (
	"bufio"
	"errors"
	"io"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/kubetoll/kubetoll/internal/model"
)

// visitBlocks decodes requestColumns from ClickHouse's Native format. Working from each block's
// dictionaries is several times cheaper than scanning rows.
func visitBlocks(stream io.Reader, shared *sharedValues, visit func(*model.Request)) error {
	// proto.NewReader adopts a buffered reader that is large enough, so Peek sees what it has left.
	buffered := bufio.NewReaderSize(stream, 256<<10)
	reader, block := proto.NewReader(buffered), &requestBlock{}
	results := block.results()
	for {
		if _, err := buffered.Peek(1); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		// The driver asks for its own version of the format.
		if err := new(proto.Block).DecodeBlock(reader, clickhouse.ClientTCPProtocolVersion, results); err != nil {
			return err
		}
		block.visit(shared, visit)
	}
}

type requestBlock struct {
	received, duration            proto.ColInt64
	id                            proto.ColUUID
	idText, name, details         proto.ColStr
	user, caller, call, namespace dictionaryColumn
	requestBytes, responseBytes   proto.ColUInt32
	code                          proto.ColUInt16
	stage, flaws                  proto.ColUInt8
}

func (b *requestBlock) results() proto.Results {
	var results proto.Results
	for _, data := range []proto.ColResult{
		&b.received, &b.id, &b.idText, b.user.result(), b.caller.result(), b.call.result(), b.namespace.result(),
		&b.name, &b.details, &b.duration, &b.requestBytes, &b.responseBytes, &b.code, &b.stage, &b.flaws,
	} {
		results = append(results, proto.ResultColumn{Data: data})
	}
	return results
}

func (b *requestBlock) visit(shared *sharedValues, visit func(*model.Request)) {
	type knownCaller struct {
		key int
		*model.Caller
	}
	// A user nearly always comes with the same groups and user agent as the last time.
	callers := make([]knownCaller, b.user.texts.Rows())
	calls := make([]*model.Call, b.call.texts.Rows())
	namespaces := make([]string, b.namespace.texts.Rows())
	var r model.Request
	for i, received := range b.received {
		user, caller, call, namespace := b.user.key(i), b.caller.key(i), b.call.key(i), b.namespace.key(i)
		if known := &callers[user]; known.Caller == nil || known.key != caller {
			*known = knownCaller{caller, shared.caller(b.user.texts.RowBytes(user), b.caller.texts.RowBytes(caller))}
		}
		if calls[call] == nil {
			calls[call] = shared.call(b.call.texts.RowBytes(call))
		}
		if namespaces[namespace] == "" {
			namespaces[namespace] = shared.namespace(b.namespace.texts.RowBytes(namespace))
		}
		r.ID = model.AuditID{UUID: b.id[i], Text: b.idText.Row(i)}
		r.Received, r.Ended = model.Micros(received), model.Micros(received+b.duration[i])
		r.Caller, r.Call, r.Namespace, r.Name = callers[user].Caller, calls[call], namespaces[namespace], b.name.Row(i)
		r.RequestBytes, r.ResponseBytes, r.Code = b.requestBytes[i], b.responseBytes[i], b.code[i]
		r.Stage, r.Flaws = model.Stage(b.stage[i]), model.Flaws(b.flaws[i])
		unpackDetails(b.details.Row(i), &r)
		visit(&r)
	}
}

// dictionaryColumn is a block's LowCardinality(String) column.
type dictionaryColumn struct {
	texts proto.ColStr
	raw   proto.ColLowCardinalityRaw
}

func (c *dictionaryColumn) result() proto.ColResult {
	c.raw.Index = &c.texts
	return &c.raw
}

func (c *dictionaryColumn) key(row int) int {
	switch c.raw.Key {
	case proto.KeyUInt8:
		return int(c.raw.Keys8[row])
	case proto.KeyUInt16:
		return int(c.raw.Keys16[row])
	case proto.KeyUInt32:
		return int(c.raw.Keys32[row])
	default:
		return int(c.raw.Keys64[row])
	}
}

// sharedValues gives the requests of many blocks the same Callers, Calls and strings.
type sharedValues struct {
	callers    map[string]*model.Caller
	calls      map[string]*model.Call
	namespaces map[string]string
	key        []byte
}

func newSharedValues() *sharedValues {
	return &sharedValues{callers: map[string]*model.Caller{}, calls: map[string]*model.Call{}, namespaces: map[string]string{}}
}

func (s *sharedValues) caller(user, packed []byte) *model.Caller {
	s.key = append(append(append(s.key[:0], user...), fieldSeparator...), packed...)
	return intern(s.callers, s.key, func(key string) *model.Caller { return unpackCaller(key[:len(user)], key[len(user)+1:]) })
}

func (s *sharedValues) call(packed []byte) *model.Call { return intern(s.calls, packed, unpackCall) }

func (s *sharedValues) namespace(name []byte) string {
	return intern(s.namespaces, name, func(name string) string { return name })
}

func intern[V any](known map[string]V, key []byte, build func(string) V) V {
	value, exists := known[string(key)]
	if !exists {
		if len(known) >= maxMemoized {
			clear(known)
		}
		text := string(key)
		value = build(text)
		known[text] = value
	}
	return value
}
