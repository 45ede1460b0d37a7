package attribute

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/kubetoll/kubetoll/attribute/internal/census"
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	storageComponent = "(storage)"
	// A namespace's largest resources get a row each hour. The others share one.
	namedResources = 3
)

// StorageInput is what the daily storage run needs.
type StorageInput struct {
	Day model.Interval
	// Opening is the census that the last day with data closed on, or nil.
	Opening []byte
	// Hours holds the summaries of the day's slots, oldest first.
	Hours []model.Summary
}

// Storage returns a day's byte-hours, and the census that the next day opens on. Only slots with a summary count.
func Storage(in StorageInput) (usage []model.Usage, closing []byte) {
	m := openMemory(in.Opening)
	objects := m.census
	hour, stored := model.Micros(0), storedBytes{}
	for _, s := range readSummaries(in.Hours) {
		if !in.Day.Contains(s.From) {
			continue
		}
		if begins := max(s.From.Floor(model.Hour), in.Day.From); begins != hour {
			usage = stored.appendRows(usage, hour)
			hour, stored = begins, storedBytes{}
		}
		report := census.ReadReport(s.Interval, s.report)
		objects.Open(report)
		stored.add(objects, report)
		m.learn(&s)
	}
	return stored.appendRows(usage, hour), m.close()
}

// storedBytes is an hour's byte-hours by payer.
type storedBytes map[string][]storedResource

type storedResource struct {
	resource  string
	evidence  model.Evidence
	byteHours float64
}

// add also closes the opened census.
func (stored storedBytes) add(objects *census.Census, report *census.Report) {
	hours := float64(report.Slot.To-report.Slot.From) / float64(model.Hour)
	means := objects.Pass(report)
	for _, resource := range objects.Resources() {
		population := objects.Population(resource)
		sizes, typical := storedSizes(population, means, kube.ProfileOf(resource))
		evidence := model.Modelled
		if population.StoredSize > 0 {
			evidence = model.Calibrated
		}
		// Objects that only the gauge shows belong to some namespace, if the resource has any.
		unplaced := model.Platform
		for i, holding := range population.Holdings {
			payer := model.Platform
			if holding.Namespace != "" {
				payer, unplaced = holding.Namespace, model.Unassigned
			}
			stored.addOne(payer, storedResource{resource, evidence, means[holding].Objects * sizes[i] * hours})
		}
		stored.addOne(unplaced, storedResource{resource, evidence, population.Unplaced * typical * hours})
	}
}

// storedSizes returns the size in etcd of an object of each holding, and of one that is in none.
func storedSizes(population *census.Population, means map[*census.Holding]census.Held, profile kube.Profile) (sizes []float64, typical float64) {
	// A namespace with no evidence of its own is taken to be like the others.
	logSum, weight := math.Log(cmp.Or(population.StoredSize/profile.Protobuf, profile.Bytes)), 1.0
	for _, holding := range population.Holdings {
		if size := means[holding].Size; size.Bytes > 0 {
			logSum, weight = logSum+size.Certainty*math.Log(size.Bytes), weight+size.Certainty
		}
	}
	typical = math.Exp(logSum / weight)
	objects, bytes := population.Unplaced, population.Unplaced*typical
	for _, holding := range population.Holdings {
		held := means[holding]
		size := cmp.Or(held.Size.Bytes, typical)
		sizes, objects, bytes = append(sizes, size), objects+held.Objects, bytes+held.Objects*size
	}
	scale := profile.Protobuf
	if population.StoredSize > 0 && bytes > 0 {
		scale = population.StoredSize * objects / bytes
	}
	for i := range sizes {
		sizes[i] *= scale
	}
	return sizes, typical * scale
}

func (stored storedBytes) addOne(payer string, added storedResource) {
	if !(added.byteHours > 0) {
		return
	}
	list := stored[payer]
	if i := slices.IndexFunc(list, func(s storedResource) bool { return s.resource == added.resource && s.evidence == added.evidence }); i >= 0 {
		list[i].byteHours += added.byteHours
		return
	}
	stored[payer] = append(list, added)
}

func (stored storedBytes) appendRows(usage []model.Usage, hour model.Micros) []model.Usage {
	for _, payer := range slices.Sorted(maps.Keys(stored)) {
		list := stored[payer]
		slices.SortStableFunc(list, func(a, b storedResource) int { return cmp.Compare(b.byteHours, a.byteHours) })
		merged := storedBytes{}
		for i, s := range list {
			if i >= namedResources {
				s.resource = other
			}
			merged.addOne(payer, s)
		}
		for _, s := range merged[payer] {
			row := model.Usage{
				Quarter: hour, Payer: model.Payer{Namespace: payer}, Component: storageComponent, Resource: s.resource,
				Evidence: s.evidence, Quantities: model.Quantities{ByteHours: int64(math.Round(min(s.byteHours, 1<<50)))},
			}
			if payer != model.Platform && payer != model.Unassigned {
				row.TargetNamespace = payer
			}
			if row.ByteHours > 0 {
				usage = append(usage, row)
			}
		}
	}
	return usage
}
