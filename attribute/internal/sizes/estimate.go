package sizes

import (
	"maps"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/attribute/internal/census"
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
)

// Each resource that is being estimated holds a model of each of its shapes.
const resourcesAtOnce = 2

// Knowledge is what an estimate has besides the responses.
type Knowledge struct {
	// Census is as of the slot's start.
	Census *census.Census
	// Learned is from earlier slots.
	Learned Learned
	Nodes   int
}

// Amount is some requests and their bytes.
type Amount struct{ Requests, Bytes int64 }

// Quarter is a shape's unmeasured requests in one quarter-hour.
type Quarter struct{ Calibrated, Modelled Amount }

// Estimate is what sizing the responses taught.
type Estimate struct {
	// Sizes is by resource and then namespace.
	Sizes map[string]map[string]census.Size
	// Listed is what lists show of the number of objects.
	Listed  census.Listed
	learned []learnedSize
}

// estimator works on one resource at a time, since no evidence crosses resources.
type estimator struct {
	Knowledge
	responses  *Responses
	pace       pace
	population *census.Population
	result     *Estimate

	catalog *catalog
	// opening counts the objects at the slot's start, and objects those too that were created in it.
	opening, objects float64
	countVariance    float64
	// eventBytes is the mean size of the objects written, by stock. The empty namespace's covers them all.
	eventBytes map[*census.Stock]float64
}

// Estimate sizes the responses, which Shape.In then gives. It may be called again with other knowledge.
func (rs *Responses) Estimate(known Knowledge) *Estimate {
	rs.compact(0)
	result := &Estimate{Sizes: map[string]map[string]census.Size{}, Listed: census.Listed{}}
	byResource := map[string][]*Shape{}
	for _, shape := range rs.shapes.All() {
		byResource[shape.Op.Stored] = append(byResource[shape.Op.Stored], shape)
	}
	pace, names := paceOf(&rs.shapes), slices.Sorted(maps.Keys(byResource))
	parts := make([]Estimate, len(names))
	var estimating errgroup.Group
	estimating.SetLimit(resourcesAtOnce)
	for i, name := range names {
		shapes := byResource[name]
		e := estimator{Knowledge: known, responses: rs, pace: pace, result: &parts[i], population: known.Census.Population(name)}
		estimating.Go(func() error {
			e.estimate(shapes)
			return nil
		})
	}
	_ = estimating.Wait() // None can fail.
	for _, part := range parts {
		maps.Copy(result.Sizes, part.Sizes)
		maps.Copy(result.Listed, part.Listed)
		result.learned = append(result.learned, part.learned...)
	}
	return result
}

// estimate goes from the evidence on single objects to that on many, so that each step has the best sizes so far.
func (e *estimator) estimate(shapes []*Shape) {
	resource := shapes[0].Stock.Resource
	e.catalog = newCatalog(resource, e.population)
	e.countObjects()
	var gets, writes, lists, watches, others []*shapeModel
	models := make([]shapeModel, len(shapes))
	for i, shape := range shapes {
		m := &models[i]
		e.startModel(m, shape)
		switch {
		case shape.Op.Verb == "get":
			gets = append(gets, m)
		case shape.Op.Verb == "list":
			lists = append(lists, m)
		case shape.Op.Answer == kube.Stream:
			watches = append(watches, m)
		case m.item != nil && shape.Op.Effect != kube.None && !shape.unlogged:
			writes = append(writes, m)
		default:
			others = append(others, m)
		}
	}
	e.catalog.solve()
	e.learnFromTiming(gets)
	e.catalog.solve()
	e.size(gets)
	e.learnObjects(gets)

	e.catalog.solve()
	e.learnFromEvents(writes)

	e.catalog.solve()
	e.size(lists)
	e.findMetadataReaders(lists, watches)
	e.learnMeans(lists)

	e.catalog.solve()
	e.size(writes)
	e.size(others)
	e.sizeEvents(writes)
	e.size(watches)
	e.conclude(slices.Concat(gets, writes, lists, watches, others))
}

// countObjects judges how well the log knows the number of objects: those that were there before it
// and that nobody touched are invisible, and the more old objects it met, the more it has missed.
func (e *estimator) countObjects() {
	population := e.catalog.population
	e.opening, e.countVariance = population.Total(), 0.02
	e.objects = e.opening + e.catalog.resource.Created()
	if !population.Anchored {
		e.countVariance += unknownCountVariance * (e.opening + 1) / (e.objects + 1)
	}
}

// startModel also gives the catalog what the shape shows directly of its object.
func (e *estimator) startModel(m *shapeModel, shape *Shape) {
	m.Shape, m.profile = shape, &e.catalog.profile
	m.metadataOnly = shape.Client.MetadataOnly && m.profile.Custom && shape.Op.Effect == kube.None
	if shape.Outcome != kube.Succeeded || shape.Op.Answer != kube.Object && shape.Selection != kube.OneObject {
		return
	}
	var isNew bool
	if m.item, isNew = e.catalog.item(shape.Stock, shape.Detail); isNew {
		m.item.evidence = e.Learned.belief(shape.Stock.KeyOf(shape.Detail))
	}
	m.item.written = m.item.written || shape.Op.Effect != kube.None && shape.Op.Verb != "create"
	if shape.Op.Answer == kube.Object && shape.bodies > 0 {
		m.item.evidence = m.item.evidence.and(beliefIn(float64(shape.bodyBytes), 0.02))
	}
	if shape.Op.Answer == kube.Object {
		m.item.evidence = m.item.evidence.and(m.objectEvidence(m.measuredMean()))
	}
}

// measuredMean is what spans say of the shape's mean size on the wire.
func (m *shapeModel) measuredMean() belief {
	if m.measured.count == 0 {
		return belief{}
	}
	count := float64(m.measured.count)
	return beliefIn(float64(m.measuredBytes)/count, 0.001+m.noise()*m.noise()/count)
}

// objectEvidence turns a size on the wire into one in JSON.
func (m *shapeModel) objectEvidence(wire belief) belief {
	if !wire.known() || m.metadataOnly {
		return belief{}
	}
	// A body that gzip could have produced may hide a much larger object.
	_, variance := m.compression(wire.size() / m.profile.Gzip)
	return wire.moved(-math.Log(m.Client.Encoding(m.profile)), 0.005+0.1*m.Client.Protobuf*(1-m.Client.Protobuf)+min(variance, 0.1))
}

// size sets the bytes of each sample: modelled first, and then calibrated where a cell has totals.
func (e *estimator) size(models []*shapeModel) {
	var cells []*cell
	byCell := map[*cell][]*shapeModel{}
	for _, m := range models {
		e.expect(m)
		e.correct(m)
		for i, s := range m.samples {
			m.samples[i].bytes, m.samples[i].calibrated = m.wire(s), false
		}
		if m.isSized() && len(m.samples) > 0 {
			if byCell[m.cell] == nil {
				cells = append(cells, m.cell)
			}
			byCell[m.cell] = append(byCell[m.cell], m)
		}
	}
	for _, c := range cells {
		// Where requests are unlogged, a full bucket says nothing of the logged ones.
		if i := slices.IndexFunc(byCell[c], func(m *shapeModel) bool { return m.unlogged }); i >= 0 {
			byCell[c][i].takeRestOf(byCell[c])
		} else {
			matchBuckets(byCell[c])
		}
		e.calibrate(byCell[c])
	}
}

// correct applies the evidence on the shape itself: logged bodies, timing, spans and earlier slots.
func (e *estimator) correct(m *shapeModel) {
	all := m.all()
	json := max(m.json(all), 1)
	body := beliefIn(json, m.variance)
	switch {
	case m.bodies > 0:
		body = body.and(beliefIn(float64(m.bodyBytes), 0.002))
	case m.watched.known():
		body = body.and(m.watched)
	case m.Outcome == kube.Succeeded && (m.Op.Verb == "get" || m.Op.Verb == "list") && m.Op.Answer != kube.Fixed:
		m.timed = e.pace.weigh(body, &m.timing, m.Shape, m.profile)
		m.timed, body = m.timed.without(body), m.timed
	}
	m.factor = body.size() / json
	_, gzipVariance := m.compression(body.size() * m.Client.Encoding(m.profile))
	expected := max(m.wire(all)/float64(all.count), 1)
	wire := beliefIn(expected, body.variance()+gzipVariance)
	if m.Op.Answer != kube.Stream {
		wire = wire.and(e.Learned.belief(m.Key))
	}
	if m.measured.count > 0 { // The measured requests may have come when there were more objects, or fewer.
		then := max(m.wire(m.measured)/float64(m.measured.count), 1)
		wire = wire.and(m.measuredMean().moved(math.Log(expected/then), 0))
	}
	m.wireFactor, m.variance = wire.size()/expected, wire.variance()
	if m.Op.Answer == kube.Fixed && m.Op.FixedBytes == 0 && m.Outcome == kube.Succeeded {
		m.wireFactor = 0
	}
}

// sizeEvents weighs each object by how often it was written, as a watch does.
func (e *estimator) sizeEvents(writes []*shapeModel) {
	e.eventBytes = map[*census.Stock]float64{}
	counts := map[*census.Stock]float64{}
	for _, m := range writes {
		count := float64(m.all().count)
		for _, stock := range slices.Compact([]*census.Stock{m.Stock, e.catalog.resource.Stocks[0]}) {
			counts[stock] += count
			e.eventBytes[stock] += (m.objectBytes*m.factor - e.eventBytes[stock]) * count / counts[stock]
		}
	}
}

func (e *estimator) conclude(models []*shapeModel) {
	for _, m := range models {
		m.roundBytes()
		m.settleWork()
		e.result.learnShape(m)
	}
	sizes := map[string]census.Size{}
	for _, s := range e.catalog.shelves {
		if s.stock == nil {
			continue
		}
		if certainty := e.catalog.certainty(s); certainty > 0.05 {
			sizes[s.stock.Namespace] = census.Size{Bytes: s.size, Certainty: certainty}
		}
		e.result.learnItems(s, e.catalog)
	}
	e.result.Sizes = map[string]map[string]census.Size{e.catalog.resource.Name: sizes}
}

// No response is taken to be larger than this, which keeps every sum far from overflow.
const maxResponseBytes = 1 << 36

// roundBytes carries each sample's fraction over to the next.
func (s *Shape) roundBytes() {
	carry := 0.0
	for i, one := range s.samples {
		bytes := 0.0
		if one.bytes > 0 {
			bytes = min(one.bytes, maxResponseBytes*float64(one.count))
		}
		whole := max(0, math.Round(bytes+carry))
		s.samples[i].bytes, carry = whole, carry+(bytes-whole)
	}
}

// In returns the last estimate of the shape's unmeasured requests in a quarter-hour.
func (s *Shape) In(quarter int) (sum Quarter) {
	for _, one := range s.samples {
		amount := &sum.Modelled
		if one.calibrated {
			amount = &sum.Calibrated
		}
		if int(one.quarter) == quarter {
			amount.Requests, amount.Bytes = amount.Requests+int64(one.count), amount.Bytes+int64(one.bytes)
		}
	}
	return sum
}
