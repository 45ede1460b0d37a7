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

// estimator works on one resource at a time.
type estimator struct {
	Knowledge
	responses  *Responses
	pace       pace
	population *census.Population
	result     *Estimate

	catalog *catalog
	cluster cluster
	// listed is what pages prove, by namespace.
	listed map[string]census.Count
	// counted is set once lists have said something of the number of objects. gathered is what namespaces said of the cluster's.
	counted  bool
	gathered belief
	// templates is how pods differ from the typical in size, for the workloads that hold their templates.
	templates belief
	// eventBytes is the mean size of the objects written, by stock. The empty namespace's covers them all.
	eventBytes map[*census.Stock]float64
}

// Estimate sizes the responses, which Shape.In then gives. It may be called again with other knowledge.
func (rs *Responses) Estimate(known Knowledge) *Estimate {
	rs.compact(0)
	rs.meter.FrameBuckets(rs.active)
	result := &Estimate{Sizes: map[string]map[string]census.Size{}, Listed: census.Listed{}}
	byResource := map[string][]*Shape{}
	for _, shape := range rs.shapes.All() {
		byResource[shape.Op.Stored] = append(byResource[shape.Op.Stored], shape)
	}
	names := slices.Sorted(maps.Keys(byResource))
	parts := make([]Estimate, len(names))
	common := estimator{Knowledge: known, responses: rs, pace: paceOf(&rs.shapes), cluster: rs.clusterOf(known)}
	estimatorOf := func(i int) *estimator {
		e := common
		e.result, e.population = &parts[i], known.Census.Population(names[i])
		return &e
	}
	// Pods go first. Their sizes vary least, so their lists tell best how fast the apiserver is.
	pods := slices.Index(names, kube.Pods)
	if pods >= 0 {
		e := estimatorOf(pods)
		e.estimate(byResource[kube.Pods])
		common.pace, common.templates = e.pace, e.catalog.departure()
	}
	var estimating errgroup.Group
	estimating.SetLimit(resourcesAtOnce)
	for i, name := range names {
		if i != pods {
			e := estimatorOf(i)
			estimating.Go(func() error {
				e.estimate(byResource[name])
				return nil
			})
		}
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
	if e.catalog.profile.Template {
		e.catalog.profile.Bytes *= math.Exp(normal(0, e.catalog.spread()).and(e.templates.moved(0, 0.05)).mean())
	}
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
	e.settleCounts(lists)
	e.catalog.solve()
	e.learnFromTiming(gets)
	e.catalog.solve()
	e.size(gets)
	e.learnObjects(gets)

	e.catalog.solve()
	e.learnFromEvents(writes)

	e.catalog.solve()
	e.weighTimes(lists)
	e.size(lists)
	e.weighSizes(lists)
	learnForms(lists, watches)

	e.size(writes)
	e.size(others)
	e.sizeEvents(writes)
	e.size(watches)
	e.conclude(slices.Concat(gets, writes, lists, watches, others))
}

// startModel also gives the catalog what the shape shows directly of its object.
func (e *estimator) startModel(m *shapeModel, shape *Shape) {
	m.Shape, m.profile = shape, &e.catalog.profile
	m.client = shape.Client.For(shape.Op, m.profile)
	if shape.Outcome != kube.Succeeded || shape.Op.Answer != kube.Object && shape.Selection != kube.OneObject {
		return
	}
	var isNew bool
	if m.item, isNew = e.catalog.item(shape.Stock, shape.Detail); isNew {
		m.item.evidence = e.Learned.belief(shape.Stock.KeyOf(shape.Detail))
	}
	m.item.created = m.item.created || shape.Op.Verb == "create" && shape.Detail != ""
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
	if !wire.known() || m.client.Metadata > 0 {
		return belief{}
	}
	// A body that gzip could have produced may hide a much larger object.
	_, variance := m.compression(wire.size() / m.profile.Gzip)
	return wire.moved(-math.Log(m.encoding()), 0.005+0.1*m.client.Protobuf*(1-m.client.Protobuf)+min(variance, 0.1))
}

// size sets the bytes of each sample: modelled first, and then calibrated where a cell has totals.
func (e *estimator) size(models []*shapeModel) {
	var cells []*cell
	byCell := map[*cell][]*shapeModel{}
	for _, m := range models {
		e.expect(m)
		if m.holdsMany() {
			e.correctMany(m)
		} else {
			e.correct(m)
		}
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
		m.timed = e.pace.weigh(body, &m.timing, m)
		m.timed, body = m.timed.without(body), m.timed
	}
	m.factor = body.size() / json
	_, gzipVariance := m.compression(body.size() * m.encoding())
	expected := max(m.wire(all)/float64(all.count), 1)
	wire := beliefIn(expected, body.variance()+gzipVariance)
	if m.Op.Answer != kube.Stream {
		wire = wire.and(e.Learned.belief(m.Key))
	}
	wire = wire.and(m.measuredNow())
	m.wireFactor, m.variance = wire.size()/expected, wire.variance()
	if m.Op.Answer == kube.Fixed && m.Op.FixedBytes == 0 && m.Outcome == kube.Succeeded {
		m.wireFactor = 0
	}
}

// measuredNow is what spans say of all the requests. The measured ones may have come when there were more objects, or fewer.
func (m *shapeModel) measuredNow() belief {
	if m.measured.count == 0 {
		return belief{}
	}
	all := m.all()
	now, then := max(m.wire(all)/float64(all.count), 1), max(m.wire(m.measured)/float64(m.measured.count), 1)
	return m.measuredMean().moved(math.Log(now/then), 0)
}

// correctMany is correct for lists and watches. What their times say of the scope is in the catalog
// already, so here they only tell one form or selection from another.
func (e *estimator) correctMany(m *shapeModel) {
	all, measured := m.all(), m.measuredNow()
	m.mixture = m.alternatives()
	trial := *m
	clock := listClock{clock: e.pace.clock(&m.timing, m.Shape), list: m, sizeVariance: m.variance - m.countVariance + e.pace.slowness.varianceOr(0)}
	m.mixture.weigh(func(a *alternative) float64 {
		switch trial.share = a.share; {
		case m.bodies > 0:
			json, logged := beliefIn(trial.json(all), a.wire.variance()), beliefIn(float64(m.bodyBytes), 0.002)
			a.wire = a.wire.and(logged.moved(a.wire.mean()-json.mean(), 0.002))
			return json.explains(logged)
		case clock.clock != nil && m.Op.Verb == "list":
			return clock.explainsList(effortOf(m.Op, m.profile, a.client, m.objectBytes), trial.json(all), trial.scanned(all)*m.objectBytes)
		}
		return 1
	})
	if m.Op.Answer != kube.Stream {
		m.mixture.and(e.learnedList(m))
	}
	m.mixture.and(measured)
	m.adopt()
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
		e.learnShape(m)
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
	if len(e.listed) > 0 {
		e.result.Listed = census.Listed{e.catalog.resource.Name: e.listed}
	}
	e.learnCount()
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
