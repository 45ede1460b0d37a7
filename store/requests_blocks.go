package store

import (
	"bufio"
	"errors"
	"io"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/ground/lookup"
	"github.com/kubetoll/kubetoll/internal/model"
)

// visitBlocks decodes requestColumns from ClickHouse's Native format. Working from each block's
// dictionaries is several times cheaper than scanning rows. One block is decoded while the last is visited.
func visitBlocks(stream io.Reader, shared *sharedValues, visit func(*model.Request)) error {
	var (
		decoding      errgroup.Group
		decoded, free = make(chan *requestBlock, len(shared.blocks)), make(chan *requestBlock, len(shared.blocks))
	)
	for i := range shared.blocks {
		free <- &shared.blocks[i]
	}
	decoding.Go(func() error {
		defer close(decoded)
		// proto.NewReader adopts a buffered reader that is large enough, so Peek sees what it has left.
		buffered := bufio.NewReaderSize(stream, 256<<10)
		for reader := proto.NewReader(buffered); ; {
			if _, err := buffered.Peek(1); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			// The driver asks for its own version of the format.
			block := <-free
			if err := new(proto.Block).DecodeBlock(reader, clickhouse.ClientTCPProtocolVersion, block.results(buffered, shared.cluster != nil)); err != nil {
				return err
			}
			block.resolve(shared)
			decoded <- block
		}
	})
	for block := range decoded {
		block.visit(shared.cluster, visit)
		free <- block
	}
	return decoding.Wait()
}

type requestBlock struct {
	received, duration            proto.ColInt64
	id                            proto.ColUUID
	idText, name, details         textColumn
	user, caller, call, namespace dictionaryColumn
	cluster                       dictionaryColumn
	requestBytes, responseBytes   proto.ColUInt32
	waited, firstStage            proto.ColUInt32
	logged                        proto.ColInt32
	code                          proto.ColUInt16
	stage, flaws                  proto.ColUInt8

	// What resolve finds: callers by row, and the others by key.
	callers                  []*model.Caller
	calls                    []*model.Call
	userPrints, callerPrints []lookup.Print
}

func (b *requestBlock) results(source *bufio.Reader, withCluster bool) proto.Results {
	for _, column := range []*textColumn{&b.idText, &b.name, &b.details, &b.user.texts, &b.caller.texts, &b.call.texts, &b.namespace.texts} {
		column.source = source
	}
	var results proto.Results
	for _, data := range []proto.ColResult{
		&b.received, &b.id, &b.idText, b.user.result(), b.caller.result(), b.call.result(), b.namespace.result(),
		&b.name, &b.details, &b.duration, &b.requestBytes, &b.responseBytes, &b.code, &b.stage, &b.flaws, &b.waited,
		&b.logged, &b.firstStage,
	} {
		results = append(results, proto.ResultColumn{Data: data})
	}
	if b.cluster.texts.source = source; withCluster {
		results = append(results, proto.ResultColumn{Data: b.cluster.result()})
	}
	return results
}

func (b *requestBlock) resolve(shared *sharedValues) {
	b.calls = b.calls[:0]
	for key := range b.call.texts.Rows() {
		b.calls = append(b.calls, shared.call(b.call.texts.RowBytes(key)))
	}
	b.userPrints, b.callerPrints = b.user.prints(b.userPrints, shared.printer), b.caller.prints(b.callerPrints, shared.printer)
	printOf := func(row int) lookup.Print {
		return b.userPrints[b.user.key(row)].And(b.callerPrints[b.caller.key(row)])
	}
	b.callers = b.callers[:0]
	for row := range b.received {
		if row+lookAhead < len(b.received) {
			shared.callers.Prefetch(printOf(row + lookAhead))
		}
		caller, known := shared.callers.Get(printOf(row))
		if !known {
			caller = shared.caller(b.user.texts.RowBytes(b.user.key(row)), b.caller.texts.RowBytes(b.caller.key(row)))
		}
		b.callers = append(b.callers, caller)
	}
}

func (b *requestBlock) visit(cluster *string, visit func(*model.Request)) {
	ids, namespaces, names, details := b.idText.cutter(), b.namespace.texts.cutter(), b.name.cutter(), b.details.cutter()
	var r model.Request
	for i, received := range b.received {
		r.ID = model.AuditID{UUID: b.id[i], Text: ids.row(i)}
		r.Received, r.Ended = model.Micros(received), model.Micros(received+b.duration[i])
		r.Caller, r.Call, r.Namespace, r.Name = b.callers[i], b.calls[b.call.key(i)], namespaces.row(b.namespace.key(i)), names.row(i)
		r.RequestBytes, r.ResponseBytes, r.Code = b.requestBytes[i], b.responseBytes[i], b.code[i]
		r.Stage, r.Flaws, r.WaitedMicros = model.Stage(b.stage[i]), model.Flaws(b.flaws[i]), b.waited[i]
		r.EarlierBytes = b.firstStage[i]
		unpackDetails(details.row(i), &r)
		unpackLogged(b.logged[i], &r)
		if cluster != nil && (i == 0 || b.cluster.key(i) != b.cluster.key(i-1)) {
			*cluster = string(b.cluster.texts.RowBytes(b.cluster.key(i)))
		}
		visit(&r)
	}
}

// sharedValues gives the requests of many readings the same Callers and Calls, and their blocks the same memory.
type sharedValues struct {
	printer lookup.Printer
	callers lookup.Cache[*model.Caller]
	calls   lookup.Cache[*model.Call]
	blocks  [2]requestBlock
	// cluster, if set, is told whose each request is before its visit.
	cluster *string
}

func newSharedValues() *sharedValues {
	s := &sharedValues{printer: lookup.NewPrinter()}
	s.callers.Limit, s.calls.Limit = callerCacheBytes, callCacheBytes
	return s
}

func (s *sharedValues) caller(user, packed []byte) *model.Caller {
	key := s.printer.Of(user).And(s.printer.Of(packed))
	caller, known := s.callers.Get(key)
	if !known {
		caller = unpackCaller(string(user), string(packed))
		s.callers.Put(key, caller, len(user)+len(packed)+cachedValueBytes)
	}
	return caller
}

func (s *sharedValues) call(packed []byte) *model.Call {
	key := s.printer.Of(packed)
	call, known := s.calls.Get(key)
	if !known {
		call = unpackCall(string(packed))
		s.calls.Put(key, call, len(packed)+cachedValueBytes)
	}
	return call
}
