package census

import "github.com/kubetoll/kubetoll/internal/model"

// Holders joins a resource's population at the slot's start to what happened in the slot.
type Holders struct {
	origin model.Micros
	all    []holder
}

type holder struct {
	namespace model.Text
	opening   float64
	// stock is nil if nothing was written in the namespace.
	stock *Stock
}

// Holders puts the objects with no known namespace under the empty one.
func (t *Tally) Holders(resource *Resource, opening *Population) *Holders {
	all := []holder{{opening: opening.Unplaced}}
	for _, holding := range opening.Holdings {
		if t.find(resource, holding.Namespace, t.StockKey(resource, holding.Namespace)) == nil {
			all = append(all, holder{t.texts.Of(holding.Namespace), holding.Objects, nil})
		}
	}
	for _, stock := range resource.Stocks {
		h := holder{stock.NamespaceText, opening.In(stock.Namespace).Objects, stock}
		if len(stock.curve) == 0 && stock.cleared == 0 {
			h.stock = nil
		}
		all = append(all, h)
	}
	return &Holders{t.slot.From, all}
}

// Each gives each namespace's objects at an instant. It may name a namespace more than once.
func (h *Holders) Each(at model.Micros, visit func(namespace model.Text, objects float64)) {
	for _, one := range h.all {
		objects := one.opening
		if stock := one.stock; stock != nil {
			if _, objects = stock.curve.before(offset(h.origin, at)); stock.cleared == 0 || at < stock.cleared {
				objects += one.opening
			}
		}
		visit(one.namespace, objects)
	}
}
