package intake

import (
	"context"
	"sync"

	"github.com/kubetoll/kubetoll/ingest/logfile"
	"github.com/kubetoll/kubetoll/internal/ground/unpack"
	"github.com/kubetoll/kubetoll/internal/model"
)

// maxShownRejects is how many rejects an import hands back. All are stored.
const maxShownRejects = 10

// Imported is what an import of logs found.
type Imported struct {
	logfile.Summary
	// FirstRejects are some of the events that could not be read.
	FirstRejects []model.Reject
	// Discarded counts the events that belong to sealed months.
	Discarded int64
	// Clusters are those that got requests.
	Clusters []Tally
}

// ImportLogs stores the requests in the sources, under the cluster or, if that is empty, under those that they name.
// Reports include them once usage has been settled.
// progress, if not nil, is told of each number of bytes read, concurrently.
func (w *Writer) ImportLogs(ctx context.Context, cluster string, sources []logfile.Source, progress func(bytes int)) (Imported, error) {
	return w.ImportInputs(ctx, cluster, &Inputs{Logs: sources}, progress)
}

// ImportInputs is ImportLogs for in's logs. The dumps that stand in their archives are added to in.
func (w *Writer) ImportInputs(ctx context.Context, cluster string, in *Inputs, progress func(bytes int)) (Imported, error) {
	router := w.Router(Route{Only: cluster})
	sink, discarded := rejectNoter{Sink: router, Diverter: in}, w.Discarded()
	summary, err := logfile.Import(ctx, in.Logs, logfile.ImportOptions{Sink: &sink, Progress: progress})
	return Imported{Summary: summary, FirstRejects: sink.first, Discarded: w.Discarded() - discarded, Clusters: router.Tallies()}, err
}

// rejectNoter keeps the first rejects that pass through it.
type rejectNoter struct {
	model.Sink
	unpack.Diverter
	mutex sync.Mutex
	first []model.Reject
}

func (n *rejectNoter) Write(ctx context.Context, batches ...model.Batch) error {
	n.mutex.Lock()
	for _, batch := range batches {
		n.first = append(n.first, batch.Rejects[:min(len(batch.Rejects), maxShownRejects-len(n.first))]...)
	}
	n.mutex.Unlock()
	return n.Sink.Write(ctx, batches...)
}
