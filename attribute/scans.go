package attribute

import (
	"cmp"
	"math"
	"slices"

	"github.com/kubetoll/kubetoll/attribute/internal/cpu"
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/internal/model"
)

// maxScans bounds what a run keeps for findings.
const maxScans = 200

// scans returns the selector lists that passed over the most objects. Usage does not tell selectors apart.
func (r *Run) scans(spent *cpu.Estimate) []model.Scan {
	found := map[seriesID]*model.Scan{}
	for id, s := range r.groups.series.All() {
		if s.op.Verb != "list" || s.key.detail == 0 || s.key.selection == kube.OneObject || s.actor.Kind == model.ControlPlaneCaller ||
			s.shape.Work().Scanned < 2*s.shape.Work().Returned {
			continue
		}
		scan := &model.Scan{ScanKey: model.ScanKey{
			User: r.texts.At(s.actor.paying), Resource: s.op.Resource, Namespace: s.stock.Namespace, Selectors: s.shape.Detail,
		}}
		for quarter := uint32(0); r.quarterStart(quarter) < r.slot.To; quarter++ {
			estimated := s.shape.In(int(quarter))
			scan.Bytes += estimated.Calibrated.Bytes + estimated.Modelled.Bytes
		}
		found[id] = scan
	}
	if len(found) == 0 {
		return nil
	}
	for _, g := range r.groups.all.All() {
		if scan := found[g.series]; scan != nil {
			scan.Requests, scan.Bytes = scan.Requests+g.unmeasured+int64(g.measured), scan.Bytes+g.measuredBytes
		}
	}
	scans := make([]model.Scan, 0, len(found))
	for id, scan := range found {
		inAll := func(each float64) int64 { return int64(math.Round(each * float64(scan.Requests))) }
		work := r.groups.series.At(id).shape.Work()
		scan.Scanned, scan.Returned, scan.CPUMicros = inAll(float64(work.Scanned)), inAll(float64(work.Returned)), inAll(spent.Each(int(id)))
		scans = append(scans, *scan)
	}
	// A list's first page and its later ones are two series.
	scans = model.SumScans(scans)
	slices.SortStableFunc(scans, func(a, b model.Scan) int { return cmp.Compare(b.Scanned-b.Returned, a.Scanned-a.Returned) })
	return scans[:min(len(scans), maxScans)]
}
