package census

import (
	"maps"
	"math"
	"slices"

	"github.com/kubetoll/kubetoll/attribute/internal/codec"
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/attribute/internal/meter"
	"github.com/kubetoll/kubetoll/internal/ground/lookup"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Report is what one slot's own facts and evidence say of the objects. It is stored in the summary.
type Report struct {
	Slot model.Interval
	// InventoryAt is zero if there was no inventory.
	InventoryAt model.Micros
	Resources   []ResourceReport
	Listed      Listed

	wipes []wipe
	// The log has gaps between these, unless they are zero.
	silentFrom, silentTo tick
}

// ResourceReport is a Report's part for one resource.
type ResourceReport struct {
	Name string
	// Gauged is the opening number of objects by the apiserver's gauge, or -1.
	Gauged int64
	// StoredSize is the mean size of an object in etcd by the gauges, or zero.
	StoredSize  int64
	Inventoried bool
	Stocks      []StockReport
}

// StockReport is a ResourceReport's part for one namespace.
type StockReport struct {
	Namespace string
	// Found is a lower bound on the opening count. Counted is the inventory's figure for it, and only
	// another bound unless the resource is Inventoried.
	Found, Counted int64
	// Net is the objects gained by the slot's end, and MeanNet its mean over the slot.
	Net     int64
	MeanNet float64
	// Cleared is the share of the slot that followed a delete of the whole collection.
	Cleared float64
	Size    Size
	// CountedBytes is the mean size in JSON of the inventory's objects, or zero.
	CountedBytes int64
	// Names is nil if there are only the counts.
	Names *Names
}

// Size is the mean size of some objects in JSON, and how far from 0 to 1 it rests on evidence.
type Size struct{ Bytes, Certainty float64 }

// Report sums up the tally, with no sizes yet. It ends Record and ObjectWrites.
func (t *Tally) Report(gauges map[string][]meter.Gauge, inventory *model.Inventory) *Report {
	t.collectNames()
	t.objects = lookup.Table[object]{}
	report := &Report{Slot: t.slot, wipes: t.wipes}
	report.silentFrom, report.silentTo = t.silence()
	counted := map[string]map[string]model.ObjectCount{}
	complete := map[string]bool{}
	if inventory != nil {
		report.InventoryAt = inventory.At
		for _, count := range inventory.Counts {
			name := kube.StoredName(count.Group, count.Resource)
			if counted[name] == nil {
				counted[name] = map[string]model.ObjectCount{}
			}
			resource := t.Resource(name)
			stock := t.Stock(resource, count.Namespace, t.StockKey(resource, count.Namespace))
			_, gained := stock.curve.before(offset(t.slot.From, inventory.At))
			count.Objects = max(0, count.Objects-int64(gained))
			counted[name][count.Namespace], complete[name] = count, complete[name] || !count.Partial
		}
	}
	for _, name := range slices.Sorted(maps.Keys(gauges)) {
		t.Resource(name)
	}
	for _, name := range slices.Sorted(maps.Keys(t.resources)) {
		resource := t.resources[name]
		part := ResourceReport{Name: name, Inventoried: complete[name]}
		part.Gauged, part.StoredSize = t.readGauges(resource, gauges[name])
		for _, stock := range resource.Stocks {
			if entry := t.reportStock(stock, counted[name][stock.Namespace]); entry != (StockReport{Namespace: stock.Namespace}) {
				part.Stocks = append(part.Stocks, entry)
			}
		}
		if len(part.Stocks) > 0 || part.Gauged >= 0 || part.Inventoried {
			report.Resources = append(report.Resources, part)
		}
	}
	return report
}

func (t *Tally) reportStock(stock *Stock, counted model.ObjectCount) StockReport {
	length := float64(t.slot.To - t.slot.From)
	entry := StockReport{
		Namespace: stock.Namespace, Found: int64(stock.Found), Counted: counted.Objects, CountedBytes: counted.MeanBytes,
		Net: int64(stock.net), MeanNet: stock.area / length, Names: stock.names,
	}
	if stock.cleared != 0 {
		entry.Cleared = max(0.001, float64(t.slot.To-stock.cleared)/length)
	}
	return entry
}

const gaugeLag = 90 * model.Second

// readGauges takes medians, because the apiserver refreshes its gauges only about once a minute.
func (t *Tally) readGauges(resource *Resource, gauges []meter.Gauge) (opening, storedSize int64) {
	var openings, sizes []int64
	// The first readings may show a time before the log began, whose changes it cannot take back.
	if fresh := slices.IndexFunc(gauges, func(g meter.Gauge) bool { return g.At >= gauges[0].At+gaugeLag }); fresh > 0 && gauges[fresh].At < t.slot.To {
		gauges = gauges[fresh:]
	}
	for _, gauge := range gauges {
		if len(gauges) > 1 && len(openings) > 0 && gauge.At >= t.slot.To {
			break
		}
		if gauge.At <= t.slot.From { // Only the last reading before the slot tells how it opened.
			openings = openings[:0]
		}
		openings = append(openings, max(0, gauge.Objects-int64(t.Gained(resource.Stocks[0], gauge.At))))
		if gauge.Objects > 0 && gauge.Bytes > 0 {
			sizes = append(sizes, gauge.Bytes/gauge.Objects)
		}
	}
	median := func(values []int64, otherwise int64) int64 {
		if len(values) == 0 {
			return otherwise
		}
		slices.Sort(values)
		return values[(len(values)-1)/2]
	}
	return median(openings, -1), median(sizes, 0)
}

// WithSizes returns a copy that has the given sizes, by resource and then namespace.
func (report *Report) WithSizes(sizes map[string]map[string]Size) *Report {
	return report.withStocks(func(resource string, stock *StockReport) { stock.Size = sizes[resource][stock.Namespace] })
}

func (report *Report) withStocks(change func(resource string, stock *StockReport)) *Report {
	changed := *report
	changed.Resources = slices.Clone(report.Resources)
	for i := range changed.Resources {
		resource := &changed.Resources[i]
		resource.Stocks = slices.Clone(resource.Stocks)
		for j := range resource.Stocks {
			change(resource.Name, &resource.Stocks[j])
		}
	}
	return &changed
}

// WithoutInventorySizes returns a copy whose inventory gives only counts.
func (report *Report) WithoutInventorySizes() *Report {
	return report.withStocks(func(_ string, stock *StockReport) { stock.CountedBytes = 0 })
}

// WithListed returns a copy that has the given counts.
func (report *Report) WithListed(listed Listed) *Report {
	counted := *report
	counted.Listed, counted.Resources = listed, slices.Clone(report.Resources)
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		if !slices.ContainsFunc(report.Resources, func(part ResourceReport) bool { return part.Name == name }) {
			counted.Resources = append(counted.Resources, ResourceReport{Name: name, Gauged: -1})
		}
	}
	return &counted
}

// Write stores the report. Most fields of most stocks are zero, so each stock begins with a mask.
func (report *Report) Write(w *codec.Writer) {
	var namespaces codec.Dictionary
	w.Int(int64(report.InventoryAt))
	w.Count(len(report.Resources))
	for _, resource := range report.Resources {
		w.Text(resource.Name)
		w.Int(resource.Gauged)
		w.Int(resource.StoredSize)
		inventoried := 0
		if resource.Inventoried {
			inventoried = 1
		}
		w.Count(inventoried)
		w.Count(len(resource.Stocks))
		for _, s := range resource.Stocks {
			namespaces.Write(w, s.Namespace)
			w.Sparse([]int64{
				s.Found, s.Counted, s.Net, round(s.MeanNet * 1000), round(s.Cleared * 1000),
				round(s.Size.Bytes), round(s.Size.Certainty * 50),
			})
		}
	}
	report.Listed.write(w)
	report.writeObjects(w, &namespaces)
}

// ReadReport reads what Write stored.
func ReadReport(slot model.Interval, r codec.Reader) *Report {
	var namespaces codec.Dictionary
	report := &Report{Slot: slot, InventoryAt: model.Micros(r.Int())}
	for range r.Length() {
		resource := ResourceReport{Name: r.Text(), Gauged: r.Int(), StoredSize: r.Int(), Inventoried: r.Count(1) == 1}
		resource.Stocks = make([]StockReport, r.Length())
		for i := range resource.Stocks {
			namespace := namespaces.Read(&r)
			var f [7]int64
			r.Sparse(f[:])
			resource.Stocks[i] = StockReport{
				Namespace: namespace, Found: f[0], Counted: f[1], Net: f[2], MeanNet: float64(f[3]) / 1000,
				Cleared: float64(f[4]) / 1000, Size: Size{Bytes: float64(f[5]), Certainty: float64(f[6]) / 50},
			}
		}
		report.Resources = append(report.Resources, resource)
	}
	report.Listed = readListed(&r)
	report.readObjects(&r, &namespaces)
	return report
}

// writeObjects stores what the first release's reports end before.
func (report *Report) writeObjects(w *codec.Writer, namespaces *codec.Dictionary) {
	w.Count(int(report.silentFrom))
	w.Count(int(report.silentTo))
	w.Count(len(report.wipes))
	for _, wipe := range report.wipes {
		namespaces.Write(w, wipe.namespace)
		w.Text(wipe.resource)
		w.Count(int(wipe.at))
	}
	for _, resource := range report.Resources {
		for _, s := range resource.Stocks {
			if s.Counted > 0 {
				w.Int(s.CountedBytes)
			}
			s.Names.write(w)
		}
	}
}

func (report *Report) readObjects(r *codec.Reader, namespaces *codec.Dictionary) {
	report.silentFrom, report.silentTo = tick(r.Count(math.MaxUint16)), tick(r.Count(math.MaxUint16))
	for range r.Length() {
		report.wipes = append(report.wipes, wipe{namespaces.Read(r), r.Text(), tick(r.Count(math.MaxUint16))})
	}
	for _, resource := range report.Resources {
		for i := range resource.Stocks {
			if resource.Stocks[i].Counted > 0 {
				resource.Stocks[i].CountedBytes = r.Int()
			}
			resource.Stocks[i].Names = readNames(r)
		}
	}
}

func round(x float64) int64 { return int64(math.Round(x)) }
