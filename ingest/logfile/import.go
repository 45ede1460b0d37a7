package logfile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/ground/unpack"
	"github.com/kubetoll/kubetoll/internal/model"
)

// maxReaders bounds the memory of the Parsers' caches. More would only wait for the store.
const maxReaders = 6

// ImportOptions say where an import goes.
type ImportOptions struct {
	Cluster string
	Sink    model.Sink
	// Progress, if set, is told of each number of bytes read. It is called concurrently.
	Progress func(bytes int)
}

// Import reads the sources on all cores, and writes to the sink in large batches while it reads on.
//
// A source that is damaged, cannot be read or is no audit log has failed, and the others are still
// read. One that is empty, or is no audit log but was found in a folder, is only skipped.
// A sink that is an unpack.Diverter is offered each file in an archive first. The error is the sink's or the context's.
func Import(ctx context.Context, sources []Source, options ImportOptions) (Summary, error) {
	group, ctx := errgroup.WithContext(ctx)
	readers := min(runtime.GOMAXPROCS(0), maxReaders)
	im := importer{
		progress: options.Progress,
		batches:  newBatcher(ctx, options.Cluster),
		sources:  make(chan Source, len(sources)),
		blocks:   make(chan block, 4*readers),
		spare:    make(chan []byte, 5*readers),
	}
	im.divert, _ = options.Sink.(unpack.Diverter)
	for _, source := range sources {
		im.sources <- source
	}
	close(im.sources)

	var reading, parsing sync.WaitGroup
	reading.Add(readers)
	parsing.Add(readers)
	for range readers {
		group.Go(func() error {
			defer parsing.Done()
			return im.work(ctx, readers > 1, reading.Done)
		})
	}
	group.Go(func() error {
		reading.Wait()
		close(im.blocks)
		parsing.Wait()
		return im.batches.close()
	})
	group.Go(func() error { return im.batches.writeTo(options.Sink) })
	err := group.Wait()

	byName := func(a, b Problem) int { return cmp.Compare(a.Name, b.Name) }
	slices.SortFunc(im.summary.Skipped, byName)
	slices.SortFunc(im.summary.Failed, byName)
	slices.Sort(im.summary.Formats)
	slices.Sort(im.summary.Origins)
	return im.summary, err
}

type importer struct {
	progress func(int)
	divert   unpack.Diverter
	batches  *batcher
	sources  chan Source
	// blocks carries lines from the readers of files to those that have no file left.
	blocks chan block
	spare  chan []byte

	mutex   sync.Mutex
	summary Summary
}

// work reads whole sources while there are any, and then helps those who still read one.
func (im *importer) work(ctx context.Context, shares bool, doneReading func()) error {
	parser := NewParser()
	parser.Options.Flush, parser.divert = im.batches.add, im.divert
	if shares {
		parser.share = im.share
	}
	var batch model.Batch
	var err error
	for source := range im.sources {
		if err = im.read(ctx, parser, source, &batch); err != nil {
			break
		}
	}
	doneReading()
	if err != nil {
		return err
	}

	parser.share = nil
	for b := range im.blocks {
		summary, _, err := parser.parseBlock(ctx, b, true, &batch)
		if err = im.record(&summary, &batch, err); err != nil {
			return err
		}
		select {
		case im.spare <- b.text[:0]:
		default:
		}
	}
	return nil
}

func (im *importer) read(ctx context.Context, parser *Parser, source Source, batch *model.Batch) error {
	var summary Summary
	content, err := source.open()
	if err == nil {
		summary, err = parser.Parse(ctx, source.Name, &progressReader{content, im.progress}, batch)
		_ = content.Close() // It was only read.
	}
	problem := Problem{source.Name, withoutPath(err)}
	errors.As(err, &problem)
	switch {
	case err == nil, errors.Is(err, ErrDamaged): // Parse has listed all damage.
	case slices.ContainsFunc(summary.Failed, func(listed Problem) bool { return errors.Is(listed, problem.Err) }):
	case source.inFolder, errors.Is(err, errEmpty):
		summary.note(problem.Name, problem.Err)
	default:
		summary.fail(problem.Name, problem.Err)
	}
	return im.record(&summary, batch, ctx.Err())
}

// record adds what a Parser found to the whole, and empties its batch.
func (im *importer) record(summary *Summary, batch *model.Batch, err error) error {
	im.mutex.Lock()
	im.summary.add(summary)
	im.mutex.Unlock()
	if err == nil {
		err = im.batches.add(batch)
	}
	batch.Requests, batch.Rejects = batch.Requests[:0], batch.Rejects[:0]
	return err
}

// share never waits: while the others are busy, the reader is of more use decoding the lines itself.
func (im *importer) share(b block) bool {
	const maxBlockBytes = 1 << 20
	if len(im.blocks) == cap(im.blocks) || len(b.text) > maxBlockBytes {
		return false
	}
	select {
	case buffer := <-im.spare:
		b.text = append(buffer, b.text...)
	default:
		b.text = bytes.Clone(b.text)
	}
	select {
	case im.blocks <- b:
		return true
	default:
		return false
	}
}

type progressReader struct {
	source   io.Reader
	progress func(int)
}

func (r *progressReader) Read(buffer []byte) (int, error) {
	n, err := r.source.Read(buffer)
	if r.progress != nil {
		r.progress(n)
	}
	return n, err
}
