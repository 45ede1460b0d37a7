// Package cpu estimates the CPU that the apiserver and etcd spend on each request.
//
// A table of measured costs prices the parts of a request's work. Durations correct the parts that rest on an
// estimated size, and a fit to the processes' CPU counters corrects the whole. docs/attribution.md has the method.
package cpu

import (
	"fmt"

	"github.com/kubetoll/kubetoll/attribute/internal/kube"
)

// The processes whose CPU is counted.
const (
	apiserver = iota
	etcd
	processes
)

// cost is in microseconds: each process's CPU, and how long the caller waits for it on a quiet machine.
type cost struct {
	cpu  [processes]float64
	took float64
}

func (c *cost) add(units float64, each cost) {
	c.cpu[apiserver] += units * each.cpu[apiserver]
	c.cpu[etcd] += units * each.cpu[etcd]
	c.took += units * each.took
}

func (c *cost) total() float64 { return c.cpu[apiserver] + c.cpu[etcd] }

// content is what an object's bytes are, which decides what each costs.
type content uint8

const (
	// structured objects are built-in types with many fields.
	structured content = iota
	// opaque ones are mostly one blob, as a ConfigMap or a Secret is.
	opaque
	// custom ones are held as maps.
	custom
	contents
)

func contentOf(profile *kube.Profile) content {
	switch {
	case profile.Custom:
		return custom
	case profile.Opaque:
		return opaque
	}
	return structured
}

// costs holds one unit of each part of the work.
type costs struct {
	// idle is for a second of one replica.
	idle cost
	// request is authentication, authorization and audit. handler is what an admitted request adds.
	request, handler, etcdTrip cost
	// A patch or an apply is an update too.
	create, update, patch, apply, remove, dryRun cost
	token, review, metrics                       cost
	// scan is for each object that a list looks at.
	scan, tableRow cost
	// send is for each kB on the wire.
	send cost
	// event is for each delivery of a change, and eventSize for each kB of it.
	watch, initialEvent, event, eventSize cost
	perKB                                 [contents]rates
}

// rates are for a kB of JSON, but gzip is for a kB as it was encoded.
type rates struct {
	json, protobuf, gzip cost
	// fetch is reading from etcd, and decoding.
	fetch                cost
	update, patch, apply cost
}

// measuredCosts panics if the table lacks a part, as every test would show.
func measuredCosts() *costs {
	table := measured()
	part := func(name string) cost {
		row, found := table[name]
		if !found {
			panic(fmt.Sprintf("the table of costs has no part %q", name))
		}
		return cost{[processes]float64{row[0], row[1]}, row[2]}
	}
	c := &costs{
		idle: part("idle"), request: part("request"), handler: part("handler"), etcdTrip: part("etcd_trip"),
		create: part("create"), update: part("update"), patch: part("patch"), apply: part("apply"), remove: part("delete"), dryRun: part("dry_run"),
		token: part("token"), review: part("review"), metrics: part("metrics"), scan: part("scan"), send: part("send"), tableRow: part("table_row"),
		watch: part("watch"), initialEvent: part("initial_event"), event: part("event"), eventSize: part("event_size"),
	}
	for kind, name := range [contents]string{structured: "structured", opaque: "opaque", custom: "custom"} {
		r := rates{json: part("json_" + name), fetch: part("fetch_" + name), update: part("update_" + name), patch: part("patch_" + name), apply: part("apply_" + name)}
		if content(kind) == opaque { // Protobuf only copies a blob.
			r.gzip = part("gzip_opaque")
		} else {
			r.protobuf, r.gzip = part("protobuf"), part("gzip_structured")
		}
		c.perKB[kind] = r
	}
	return c
}
