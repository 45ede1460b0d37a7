package sizes

import (
	"math"
	"strings"

	"github.com/kubetoll/kubetoll/attribute/internal/kube"
)

// The share of the objects that a selector is taken to match, where their names give no hint.
const (
	mostShare             = 0.9
	someOfNamespaceShare  = 0.3
	someOfClusterShare    = 0.1
	maxFamiliesToCompare  = 2000
	watchEventFrameBytes  = 30
	unknownCountVariance  = 1.5
	unknownSelectVariance = 1.0
)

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
	// metadataOnly is set if the client asks for objects without their contents.
	metadataOnly bool
}

// objects is how many objects one of a sample's lists holds, or one of its watches begins with.
func (m *shapeModel) objects(s sample) float64 {
	if m.Op.Answer == kube.Stream && !m.Op.InitialEvents {
		return 0
	}
	if m.Selection == kube.OneObject {
		return 1
	}
	objects := max(0, m.opening+float64(s.gained)/float64(s.count)) * m.share
	switch page := m.Op.PageSize; {
	case page == 0:
		return objects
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

// wire is the expected bytes of all of a sample's responses.
func (m *shapeModel) wire(s sample) float64 {
	body := m.json(s) * m.factor * m.Client.Encoding(m.profile)
	share, _ := m.compression(body)
	return body * share * m.wireFactor * float64(s.count)
}

func (m *shapeModel) compression(body float64) (share, variance float64) {
	if m.Op.Answer == kube.Stream || m.Op.Answer == kube.Fixed {
		return 1, 0
	}
	return m.Client.Compression(m.profile, body)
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
	case m.Op.Answer == kube.Collection:
		return 0.1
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
	if m.metadataOnly {
		m.objectBytes, m.eventBytes, m.variance = kube.MetadataBytes, kube.MetadataBytes, 0.5
	}
	m.variance += 0.01 + 0.15*m.Client.Protobuf*(1-m.Client.Protobuf)
}

func (e *estimator) expectMany(m *shapeModel) {
	c := e.catalog
	shelves := c.shelves
	if m.Stock.Namespace != "" {
		s := c.shelf(m.Stock)
		shelves = []*shelf{s}
		m.opening, m.objectBytes, m.variance = c.population.In(m.Stock.Namespace).Objects, s.size, s.variance
		m.opening += c.population.Unplaced / float64(len(c.shelves))
	} else {
		m.opening, m.objectBytes, m.variance = e.opening, c.size, c.variance
		if m.Namespaced { // The namespace was not kept.
			m.share = 1 / float64(len(shelves))
		}
	}
	if m.eventBytes = e.eventBytes[m.Stock]; m.eventBytes == 0 {
		m.eventBytes = m.objectBytes
	}
	m.variance += e.countVariance
	switch m.Selection {
	case kube.Most:
		m.share, m.variance = m.share*mostShare, m.variance+0.1
	case kube.OneNode:
		m.share, m.variance = m.share/float64(max(1, e.Nodes)), m.variance+0.2
	case kube.Some:
		share, variance := selectedShare(m, shelves)
		m.share, m.variance = m.share*share, m.variance+variance
	}
}

// selectedShare guesses what share of the bytes a selector matches. Labels are not logged,
// but their values tend to appear in the names of the objects that carry them.
func selectedShare(m *shapeModel, shelves []*shelf) (share, variance float64) {
	values := kube.SelectedValues(m.Detail)
	matched, all, compared := make([]float64, len(values)), 0.0, 0
	for _, s := range shelves {
		if compared += len(s.items); compared > maxFamiliesToCompare {
			break
		}
		for _, it := range s.items {
			all += it.members * it.size
			for i, value := range values {
				if s.stock != nil && s.stock.Namespace == value || hasWord(it.family, value) {
					matched[i] += it.members * it.size
				}
			}
		}
	}
	least := math.Inf(1)
	for _, bytes := range matched {
		if bytes > 0 {
			least = min(least, bytes)
		}
	}
	switch {
	case least <= all:
		return least / all, 0.2
	case m.Namespaced:
		return someOfNamespaceShare, unknownSelectVariance
	}
	return someOfClusterShare, 2 * unknownSelectVariance
}

// hasWord reports whether word is in name with no letter or digit on either side.
func hasWord(name, word string) bool {
	before, after, found := strings.Cut(name, word)
	separates := func(c byte) bool { return c == '-' || c == '.' }
	return found && (before == "" || separates(before[len(before)-1])) && (after == "" || separates(after[0]))
}
