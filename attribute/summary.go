package attribute

import (
	"github.com/kubetoll/kubetoll/attribute/internal/census"
	"github.com/kubetoll/kubetoll/attribute/internal/codec"
	"github.com/kubetoll/kubetoll/attribute/internal/cpu"
	"github.com/kubetoll/kubetoll/attribute/internal/sizes"
	"github.com/kubetoll/kubetoll/internal/model"
)

// formatVersion is the first byte of a summary and of a census. Data of another version is passed
// over, which costs some accuracy until its slot is computed again.
const formatVersion = 1

// summary is a stored summary's sections, each decoded only where it is needed.
type summary struct {
	model.Interval
	report, learned, changes, curves, cpu codec.Reader
}

func readSummaries(stored []model.Summary) []summary {
	summaries := make([]summary, 0, len(stored))
	for _, s := range stored {
		if r, ok := openStored(s.Data); ok && s.To > s.From {
			summaries = append(summaries, summary{s.Interval, r.Section(), r.Section(), r.Section(), r.Section(), r.Section()})
		}
	}
	return summaries
}

func openStored(data []byte) (codec.Reader, bool) {
	if len(data) == 0 || data[0] != formatVersion {
		return codec.Reader{}, false
	}
	return codec.Reader{Data: data[1:]}, true
}

func (r *Run) writeSummary(report *census.Report, estimate *sizes.Estimate, spent *cpu.Estimate) []byte {
	w := codec.Writer{Data: []byte{formatVersion}}
	w.Section(report.WithSizes(estimate.Sizes).Write)
	w.Section(estimate.WriteLearned)
	w.Section(r.tracer.Write)
	w.Section(r.tally.WriteCurves)
	w.Section(spent.WriteLearned)
	return w.Data
}
