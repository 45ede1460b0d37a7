package attribute

import (
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/kubetoll/kubetoll/attribute/internal/cause"
	"github.com/kubetoll/kubetoll/attribute/internal/census"
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/internal/ground/lookup"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Anyone can ask for a resource that does not exist, so the operations are bounded too.
const maxOperations = 20_000

// operation is the calls that attribution treats alike.
type operation struct {
	kube.Operation
	id uint32
	// key is the same in every slot.
	key      uint64
	resource *census.Resource
	// unplaced is the resource's stock of the empty namespace.
	unplaced *census.Stock
	kind     cause.Kind
	// label is shared by the operations that share their usage rows.
	label label
}

type label struct{ verb, resource model.Text }

type knownCall struct {
	call *model.Call
	op   *operation
}

// operations resolves calls.
type operations struct {
	tally     *census.Tally
	texts     *model.Texts
	all       []*operation
	byPointer lookup.Cache[knownCall]
	byValue   map[kube.Operation]*operation
	labels    map[[2]string]label
}

func newOperations(tally *census.Tally, texts *model.Texts) operations {
	return operations{
		tally: tally, texts: texts, byPointer: lookup.Cache[knownCall]{Limit: maxCachedPointers},
		byValue: map[kube.Operation]*operation{}, labels: map[[2]string]label{},
	}
}

func (o *operations) of(call *model.Call) *operation {
	known, ok := o.byPointer.Get(lookup.Address(call))
	if !ok {
		known = knownCall{call, o.resolve(kube.OperationOf(call))}
		o.byPointer.Put(lookup.Address(call), known, 1)
	}
	return known.op
}

func (o *operations) resolve(value kube.Operation) *operation {
	if o.byValue[value] == nil && len(o.byValue) >= maxOperations {
		value = o.reduced(value)
	}
	if op := o.byValue[value]; op != nil {
		return op
	}
	name := [2]string{value.Verb, value.Resource}
	o.labels[name] = label{o.texts.Of(value.Verb), o.texts.Of(value.Resource)}
	op := &operation{
		Operation: value, id: uint32(len(o.byValue)), resource: o.tally.Resource(value.Stored),
		kind: cause.KindOf(value.Stored), label: o.labels[name],
		key: xxhash.Sum64(fmt.Append(nil, value.Verb, " ", value.Resource, " ", value.FixedBytes, value.PageSize, value.Continued)),
	}
	op.unplaced = op.resource.Stocks[0]
	o.byValue[value], o.all = op, append(o.all, op)
	return op
}

// reduced keeps what decides the drivers, and the names only if they are known already.
func (o *operations) reduced(value kube.Operation) kube.Operation {
	value.PageSize = 0
	if _, known := o.labels[[2]string{value.Verb, value.Resource}]; known || value.Binds && value.Stored == kube.Pods {
		return value
	}
	return kube.Operation{
		Verb: other, Resource: other, Stored: other, Answer: value.Answer, FixedBytes: value.FixedBytes, Effect: value.Effect,
	}
}
