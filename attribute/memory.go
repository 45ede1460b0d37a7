package attribute

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/kubetoll/kubetoll/attribute/internal/census"
	"github.com/kubetoll/kubetoll/attribute/internal/codec"
	"github.com/kubetoll/kubetoll/attribute/internal/cpu"
	"github.com/kubetoll/kubetoll/attribute/internal/sizes"
	"github.com/kubetoll/kubetoll/internal/model"
)

// memory is what lasts from slot to slot, and through each day's closing for good.
type memory struct {
	census  *census.Census
	learned sizes.Learned
	cpu     cpu.Learned
}

// lasting is something learned. Read folds in a summary's section, or what Write stored at a day's end.
type lasting interface {
	Read(codec.Reader)
	Write(*codec.Writer)
}

// parts are in stored order, so a new one goes last.
func (m *memory) parts() []lasting { return []lasting{m.learned, &m.cpu} }

func (m *memory) learn(s *summary) {
	m.learned.Read(s.learned)
	m.cpu.Read(s.cpu)
}

// openMemory reads a day's closing, which may be nil.
func openMemory(closing []byte) *memory {
	r, _ := openStored(closing)
	m := &memory{census: census.Read(&r), learned: sizes.Learned{}}
	m.census.ReadAnchors(r.Section())
	learned := r.Section()
	for _, part := range m.parts() {
		part.Read(learned.Section())
	}
	m.census.ReadRolls(r.Section())
	return m
}

// recall returns the memory as of the end of the summaries, which are oldest first. It starts from the closing's
// figures in round numbers, so that a small change to one day seldom reaches the hours of later ones.
func recall(closing model.Summary, summaries []summary) *memory {
	m := openMemory(closing.Data)
	m.census.Round()
	for i := range summaries {
		if s := &summaries[i]; s.From >= closing.To {
			report := census.ReadReport(s.Interval, s.report)
			m.census.Open(report)
			m.census.Close(report)
			m.learn(s)
		}
	}
	return m
}

// close ends a day, and the memory's use. The closing ends in the digest that model.OpeningDigest reads.
func (m *memory) close() []byte {
	var learned codec.Writer
	for _, part := range m.parts() {
		learned.Section(part.Write)
	}
	w := codec.Writer{Data: []byte{formatVersion}}
	m.census.EndDay()
	m.census.Write(&w)
	w.Section(m.census.WriteAnchors)
	w.Section(func(w *codec.Writer) { w.Data = learned.Data })
	w.Section(m.census.WriteRolls)

	recalled := recall(model.Summary{Data: w.Data}, nil).census
	recalled.Write(&learned)
	recalled.WriteAnchors(&learned)
	recalled.WriteRolls(&learned)
	return binary.LittleEndian.AppendUint32(w.Data, uint32(xxhash.Sum64(learned.Data)))
}
