package sizes

import (
	"math"

	"github.com/kubetoll/kubetoll/attribute/internal/kube"
)

const watchEventFrameBytes = 30

// shapeModel is a shape's expected response: so many objects of such a size, and then a correction.
type shapeModel struct {
	*Shape
	profile *kube.Profile
	item    *item
	// opening is the objects in scope when the slot began, and share the part of them that is selected.
	opening, share float64
	// objectBytes and eventBytes are in JSON.
	objectBytes, eventBytes float64
	// factor corrects the size before gzip, and wireFactor the size on the wire.
	factor, wireFactor float64
	variance           float64
	// fitted is what the apiserver's totals said of the mean size on the wire, and timed what timing said of that in JSON.
	fitted, timed belief
	// watched is what watch events said of the size in JSON of the objects written.
	watched belief
	// client is the shape's, narrowed to its operation and then by the evidence.
	client kube.Client
	// countVariance is the part of variance that comes from the number of objects in scope.
	countVariance float64
	// turnover is the share of the objects in scope that were made in the slot.
	turnover    float64
	selectivity selectivity
	// fillsPage is set for a first page that others follow.
	fillsPage bool
	// mixture is nil unless the responses hold many objects.
	mixture mixture
}

// holdsMany reports whether the responses are a list or a watch of any number of objects.
func (m *shapeModel) holdsMany() bool {
	return m.Outcome == kube.Succeeded && (m.Op.Answer == kube.Collection || m.Op.Answer == kube.Stream) && m.Selection != kube.OneObject
}

// isListOfMany reports whether the shape is a list that can speak for its scope.
func (m *shapeModel) isListOfMany() bool {
	return m.holdsMany() && m.Op.Verb == "list" && !m.unlogged && m.Namespaced == (m.Stock.Namespace != "")
}

// inScope is how many objects the namespace or the cluster held at a sample's time.
func (m *shapeModel) inScope(s sample) float64 {
	return max(0, m.opening+float64(s.gained)/float64(s.count))
}

// unevenness is the variance by which the objects in a list differ from those of its whole scope and slot.
func (m *shapeModel) unevenness() float64 {
	part := m.turnover / math.Sqrt(float64(m.all().count))
	if m.fillsPage || m.Op.Continued {
		part += 0.1
	}
	return 0.3 * part * m.profile.Spread * m.profile.Spread
}

// scanned is how many objects the apiserver reads to answer. It reads on until a page is full.
func (m *shapeModel) scanned(s sample) float64 {
	sent, selected := m.objects(s), m.inScope(s)*m.share
	switch {
	case m.Selection == kube.Everything, m.Selection == kube.OneObject, m.Op.Answer == kube.Stream && !m.Op.InitialEvents:
		return sent
	case m.Selection == kube.OneNode && (m.Op.FromCache || m.Op.Answer == kube.Stream): // The cache has an index by node.
		return sent
	case sent < selected:
		return max(sent, m.inScope(s)*sent/selected)
	}
	return max(sent, m.inScope(s))
}

// objects is how many objects one of a sample's lists holds, or one of its watches begins with.
func (m *shapeModel) objects(s sample) float64 {
	if m.Op.Answer == kube.Stream && !m.Op.InitialEvents {
		return 0
	}
	if m.Selection == kube.OneObject {
		return 1
	}
	objects := m.inScope(s) * m.share
	switch page := m.Op.PageSize; {
	case page == 0:
		return objects
	case m.fillsPage:
		return page
	case !m.Op.Continued:
		return min(objects, page)
	case objects <= page:
		return 0.7 * page // There are more objects than the log has shown.
	default:
		return (objects - page) / math.Ceil(objects/page-1)
	}
}

// json is the uncorrected size of one of a sample's responses in JSON.
func (m *shapeModel) json(s sample) float64 {
	switch {
	case m.Outcome != kube.Succeeded:
		return kube.StatusBytes
	case m.Op.Answer == kube.Fixed:
		return m.Op.FixedBytes
	case m.Op.Answer == kube.Object:
		return m.objectBytes
	case m.Op.Answer == kube.Collection:
		return kube.EmptyListBytes + m.objects(s)*m.objectBytes
	}
	return kube.BookmarkBytes + m.objects(s)*m.objectBytes + m.events(s)*(m.eventBytes+watchEventFrameBytes)
}

// events is how many changes one of a sample's watches was sent.
func (m *shapeModel) events(s sample) float64 {
	events := float64(s.events) / float64(s.count)
	if m.Selection == kube.Most || m.Selection == kube.Some {
		events *= m.share
	}
	return events
}

// encoding is the share of the size in JSON that is left in the client's form.
func (m *shapeModel) encoding() float64 {
	if m.Op.Answer == kube.Stream && !m.Op.InitialEvents {
		return m.client.Encoding(m.profile, m.eventBytes)
	}
	return m.client.Encoding(m.profile, m.objectBytes)
}

// body is the expected size of one of a sample's responses, before gzip.
func (m *shapeModel) body(s sample) float64 { return m.json(s) * m.factor * m.encoding() }

// wire is the expected bytes of all of a sample's responses.
func (m *shapeModel) wire(s sample) float64 {
	body := m.body(s)
	share, _ := m.compression(body)
	return body * share * m.wireFactor * float64(s.count)
}

func (m *shapeModel) compression(body float64) (share, variance float64) {
	if m.Op.Answer == kube.Stream || m.Op.Answer == kube.Fixed {
		return 1, 0
	}
	return m.client.Compression(m.profile, body)
}

// all sums the shape's requests, measured or not.
func (m *shapeModel) all() sample {
	all := m.total()
	all.add(m.measured)
	return all
}

// noise is how much one of the shape's responses differs from the next, as a share of its size.
func (m *shapeModel) noise() float64 {
	switch {
	case m.unlogged:
		return 0.35
	case m.Outcome != kube.Succeeded:
		return 0.05
	case m.Op.Answer == kube.Stream:
		return 0.3
	case m.Op.Answer == kube.Collection && m.Selection != kube.Everything:
		return 0.25
	case m.Op.Answer == kube.Collection && m.Client.Table > 0: // Tables and whole objects share a URL.
		return 0.2
	case m.Op.Answer == kube.Collection:
		return 0.02 + 0.1*m.turnover
	case m.Op.Answer == kube.Object && m.Detail == "":
		return m.profile.Spread
	case m.Op.Answer == kube.Object && m.item != nil && !m.item.written:
		return 0.01
	}
	return 0.08
}

// expect sets the model from the catalog, with no correction.
func (e *estimator) expect(m *shapeModel) {
	c := e.catalog
	m.factor, m.wireFactor, m.share = 1, 1, 1
	switch {
	case m.Outcome != kube.Succeeded:
		m.variance = 0.1
	case m.Op.Answer == kube.Fixed:
		m.variance = 1
	case m.item != nil && m.Detail != "":
		m.objectBytes, m.eventBytes, m.variance = m.item.size, m.item.size, m.item.variance
	case m.Op.Answer == kube.Object:
		s := c.shelf(m.Stock)
		if m.objectBytes, m.variance = s.size, s.variance; s.items[0].evidence.known() {
			m.objectBytes, m.variance = s.items[0].size, s.items[0].variance
		}
	default:
		e.expectMany(m)
	}
	m.variance += 0.01
	if !m.holdsMany() {
		m.variance += m.client.EncodingVariance(m.profile, m.objectBytes)
	}
}

func (e *estimator) expectMany(m *shapeModel) {
	c := e.catalog
	shelves, scope, all := c.shelves, &c.holding, m.all()
	if m.Stock.Namespace != "" {
		s := c.shelf(m.Stock)
		shelves, scope = []*shelf{s}, &s.holding
	} else if m.Namespaced { // The namespace was not kept.
		m.share = 1 / float64(len(shelves))
	}
	m.objectBytes, m.variance, m.turnover = scope.size, scope.variance, scope.created/(scope.created+scope.count.objects()+1)
	if m.Op.Answer == kube.Collection && m.Selection <= kube.Most {
		m.variance = scope.meanVariance + m.unevenness()
	}
	if m.eventBytes = e.eventBytes[m.Stock]; m.eventBytes == 0 {
		m.eventBytes = m.objectBytes
	}
	m.opening, m.countVariance = scope.count.objects(), scope.count.variance(float64(all.gained)/float64(all.count))
	if m.Op.Answer == kube.Stream && !m.Op.InitialEvents || m.fillsPage {
		m.countVariance = 0.02
	}
	// Anything may have happened before the log began.
	m.variance += m.countVariance + 2*float64(m.unseen)/float64(all.count)
	switch m.Selection {
	case kube.Most:
		m.share, m.variance = m.share*mostShare, m.variance+0.1
	case kube.OneNode:
		m.share, m.variance = m.share/float64(max(1, e.Nodes)), m.variance+0.2
	case kube.Some:
		m.selectivity = selectivityOf(m, shelves, scope.size*(scope.count.objects()+scope.created))
	}
}
