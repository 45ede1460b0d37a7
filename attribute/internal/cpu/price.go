package cpu

import (
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/attribute/internal/sizes"
)

// Call is what some requests have in common.
type Call struct {
	Op        *kube.Operation
	Outcome   kube.Outcome
	Selection kube.Selection
	// A watch is counted twice: when it opens, and for its events when it ends. Other calls do both at once.
	Opens, Ends bool
}

// price is one request's cost: what any of its kind costs, and what rests on the size and number of its objects.
type price struct{ fixed, sized cost }

// resource is what is known of how one resource's requests are served.
type resource struct {
	profile kube.Profile
	rates   *rates
	// fromEtcd is the share of its consistent lists that the watch cache does not answer.
	fromEtcd float64
	// scans corrects the number of objects that its lists look at. counted is set if counters gave both.
	scans   float64
	counted bool
	// applies is the share of server-side applies among the patches that name a field manager.
	applies float64
}

func (c *costs) price(call *Call, work *sizes.Work, r *resource) (p price) {
	op := call.Op
	if call.Opens {
		p.fixed.add(1, c.request)
		if call.Outcome != kube.Refused {
			p.fixed.add(1, c.handler)
		}
	}
	switch {
	case call.Outcome == kube.Refused:
	case op.Answer == kube.Stream:
		c.priceWatch(&p, call, work, r)
	case op.Stored == "":
		c.pricePath(&p, op, work)
	case op.Subresource == "token":
		p.sized.add(1, c.token) // Signing costs what the key makes it cost.
	case op.Review:
		p.fixed.add(1, c.review)
	case op.Verb == "get" || op.Verb == "list" || op.Effect == kube.None && !op.DryRun:
		c.priceRead(&p, call, work, r)
	default:
		c.priceWrite(&p, call, work, r)
	}
	return p
}

func kB(bytes float32) float64 { return float64(bytes) / 1000 }

func (c *costs) pricePath(p *price, op *kube.Operation, work *sizes.Work) {
	if op.Metrics {
		p.sized.add(1, c.metrics)
		return
	}
	// Discovery and OpenAPI documents are encoded ahead of time.
	p.sized.add(kB(work.Bytes), c.send)
}

func (c *costs) priceRead(p *price, call *Call, work *sizes.Work, r *resource) {
	op := call.Op
	if !op.FromCache { // Even the cache asks etcd whether it is up to date.
		p.fixed.add(1, c.etcdTrip)
	}
	switch {
	case call.Outcome != kube.Succeeded:
		return
	case op.Answer == kube.Fixed: // Such as a pod's log, which is only passed on.
		p.sized.add(kB(work.Bytes), c.send)
		return
	}
	scanned, fromEtcd := float64(work.Scanned), 1.0
	if op.Answer == kube.Collection {
		scanned, fromEtcd = scanned*r.scans, r.fromEtcd
		p.sized.add(scanned, c.scan)
	}
	if !op.FromCache {
		if call.Selection == kube.OneNode { // etcd has no index.
			scanned = float64(work.InScope)
		}
		p.sized.add(fromEtcd*scanned*kB(work.ObjectBytes), r.rates.fetch)
	}
	c.encode(&p.sized, kB(work.Bytes), work, r)
	compressed := float64(work.Compressed) * kB(work.Bytes)
	p.sized.add(compressed, r.rates.gzip)
	p.sized.add(kB(work.Bytes)-compressed*(1-r.profile.Gzip), c.send)
}

// encode prices so many kB, as they were encoded, of the objects that a list or a watch's start returned.
func (c *costs) encode(to *cost, encoded float64, work *sizes.Work, r *resource) {
	protobuf, table := float64(work.Protobuf), float64(work.Table)
	to.add(protobuf*encoded/r.profile.Protobuf, r.rates.protobuf)
	to.add(max(0, 1-table-protobuf)*encoded, r.rates.json)
	to.add(table*float64(work.Returned), c.tableRow)
}

func (c *costs) priceWrite(p *price, call *Call, work *sizes.Work, r *resource) {
	op := call.Op
	objects, each := 1.0, kB(work.ObjectBytes)
	if each == 0 { // The answer did not hold the object.
		each = r.profile.Bytes / 1000
	}
	written, perKB := c.update, r.rates.update
	switch {
	case op.DryRun || call.Outcome != kube.Succeeded:
		written, perKB.cpu[etcd] = c.dryRun, 0
	case op.Verb == "create" && op.Effect == kube.Put:
		written = c.create
	case op.Effect == kube.Remove || op.Effect == kube.RemoveAll:
		written, perKB = c.remove, r.rates.fetch
		perKB.add(1, r.rates.fetch) // It is decoded for the answer, and again for the cache.
	}
	if op.Verb == "patch" {
		applies := 0.0
		if op.FieldManager {
			applies = r.applies
		}
		written.add(1-applies, c.patch)
		written.add(applies, c.apply)
		perKB = r.patching(perKB, applies)
	}
	if op.Answer == kube.Collection {
		objects = float64(work.Returned)
		p.fixed.add(1, c.etcdTrip)
		p.sized.add(float64(work.Scanned)*each, r.rates.fetch)
		p.sized.add(objects, written)
	} else {
		p.fixed.add(1, written)
	}
	p.sized.add(objects*each, perKB)
}

// patching adds to a rate for updates what patches and applies cost beyond them.
func (r *resource) patching(rate cost, applies float64) cost {
	rate.add(1-applies, r.rates.patch)
	rate.add(applies, r.rates.apply)
	rate.add(-1, r.rates.update)
	return cost{[processes]float64{max(0, rate.cpu[apiserver]), max(0, rate.cpu[etcd])}, max(0, rate.took)}
}

func (c *costs) priceWatch(p *price, call *Call, work *sizes.Work, r *resource) {
	if call.Opens {
		p.fixed.add(1, c.watch)
	}
	if call.Ends && call.Outcome == kube.Succeeded {
		c.priceEvents(&p.sized, work, r)
	}
}

func (c *costs) priceEvents(to *cost, work *sizes.Work, r *resource) {
	events, initial, changes := float64(work.Events), float64(work.Returned), 1.0
	if initial > 0 {
		changes = events / (events + initial)
	}
	to.add(events, c.event)
	to.add(changes*kB(work.Bytes), c.eventSize)
	to.add(float64(work.Scanned), c.scan)
	to.add(initial, c.initialEvent)
	to.add((1-changes)*kB(work.Bytes), c.send)
	c.encode(to, (1-changes)*kB(work.Bytes), work, r)
}
