package store

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/kubetoll/kubetoll/internal/model"
)

// scrapeFormat is the version of a scrape's packed columns. Each is a run of varints and of strings
// behind their lengths. Format 2 added the list counters.
const scrapeFormat = 2

var errDamagedScrape = errors.New("a stored scrape is damaged")

// codec packs or unpacks, so that one list of fields serves both ways.
type codec interface {
	text(*string)
	integer(*int64)
}

func cellFields(cell *model.CellTotals, names, values codec) {
	for _, name := range []*string{&cell.Verb, &cell.Group, &cell.Resource, &cell.Subresource, &cell.Scope} {
		names.text(name)
	}
	for _, value := range []*int64{&cell.Requests, &cell.Responses, &cell.Bytes} {
		values.integer(value)
	}
	// Most buckets equal the one before, and as differences they take a byte.
	below := int64(0)
	for i := range cell.AtMost {
		step := cell.AtMost[i] - below
		values.integer(&step)
		below += step
		cell.AtMost[i] = below
	}
}

func resourceFields(resource *model.ResourceTotals, names, values codec) {
	firstResourceFields(resource, names, values)
	for _, lists := range []*model.ListTotals{&resource.Cache, &resource.Storage} {
		values.integer(&lists.Lists)
		values.integer(&lists.Scanned)
		values.integer(&lists.Returned)
	}
}

func unpackResources(packed packedSeries, format uint8) ([]model.ResourceTotals, error) {
	if format == 1 {
		return unpackSeries(packed, firstResourceFields)
	}
	return unpackSeries(packed, resourceFields)
}

func firstResourceFields(resource *model.ResourceTotals, names, values codec) {
	names.text(&resource.Group)
	names.text(&resource.Resource)
	for _, value := range []*int64{
		&resource.Objects, &resource.StoredBytes, &resource.WatchEvents, &resource.SizedEvents, &resource.SizedEventBytes,
	} {
		values.integer(value)
	}
}

type packedSeries struct{ names, values string }

func packSeries[Series any](all []Series, fields func(*Series, codec, codec)) packedSeries {
	var names, values packer
	for _, series := range all {
		fields(&series, &names, &values)
	}
	return packedSeries{string(names), string(values)}
}

func unpackSeries[Series any](packed packedSeries, fields func(*Series, codec, codec)) ([]Series, error) {
	names, values := unpacker{rest: packed.names}, unpacker{rest: packed.values}
	var all []Series
	for names.rest != "" {
		all = append(all, *new(Series))
		fields(&all[len(all)-1], &names, &values)
	}
	return all, errors.Join(names.err, values.err)
}

func packHistograms(histograms []model.Histogram) string {
	var p packer
	for _, h := range histograms {
		p.text((*string)(&h.Signal))
		p.integer(new(int64(len(h.Bounds))))
		for i := range h.Bounds {
			p.float(h.Bounds[i])
			p.integer(new(int64(h.AtMost[i])))
		}
		p.integer(new(int64(h.Count)))
		p.float(h.Sum)
	}
	return string(p)
}

func unpackHistograms(packed string) ([]model.Histogram, error) {
	var histograms []model.Histogram
	u := unpacker{rest: packed}
	for u.rest != "" {
		var h model.Histogram
		u.text((*string)(&h.Signal))
		for buckets := u.next(); buckets > 0 && u.err == nil; buckets-- {
			h.Bounds = append(h.Bounds, u.float())
			h.AtMost = append(h.AtMost, float64(u.next()))
		}
		h.Count = float64(u.next())
		h.Sum = u.float()
		histograms = append(histograms, h)
	}
	return histograms, u.err
}

type packer []byte

func (p *packer) integer(value *int64) { *p = binary.AppendVarint(*p, *value) }

func (p *packer) float(value float64) { p.integer(new(int64(math.Float64bits(value)))) }

func (p *packer) text(value *string) {
	*p = append(binary.AppendVarint(*p, int64(len(*value))), *value...)
}

type unpacker struct {
	rest string
	err  error
}

func (u *unpacker) next() int64 {
	value, length := binary.Varint([]byte(u.rest[:min(len(u.rest), binary.MaxVarintLen64)]))
	if length <= 0 {
		u.rest, u.err = "", errDamagedScrape
		return 0
	}
	u.rest = u.rest[length:]
	return value
}

func (u *unpacker) integer(value *int64) { *value = u.next() }

func (u *unpacker) float() float64 { return math.Float64frombits(uint64(u.next())) }

func (u *unpacker) text(value *string) {
	length := u.next()
	if length < 0 || length > int64(len(u.rest)) {
		u.rest, u.err = "", errDamagedScrape
		return
	}
	*value, u.rest = u.rest[:length], u.rest[length:]
}
