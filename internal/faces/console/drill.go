package console

import (
	"cmp"
	"maps"
	"net/url"

	"github.com/kubetoll/kubetoll/internal/model"
)

// crumb is one step of the way down.
type crumb struct{ Name, Link string }

// drill is a place on the way from all teams, through a namespace and a component, to a verb and resource.
type drill struct {
	filter model.Filter
	// params lead back to this place.
	params url.Values
	root   string
	Crumbs []crumb
}

func readDrill(v *visit) drill {
	d := drill{filter: v.filter(), params: v.scope(), root: v.root}
	if v.Compare != "" {
		d.params.Set("compare", v.Compare)
	}
	if v.OwnTeam == "" {
		d.Crumbs = []crumb{{"All costs", v.Link("/", "team", "", "compare", v.Compare)}}
	}
	if v.Team != "" {
		d.params.Set("team", v.Team)
		d.Crumbs = append(d.Crumbs, crumb{v.Team, d.link("/")})
	}
	for _, dimension := range []model.Dimension{model.DimNamespace, model.DimComponent} {
		value := v.query.Get(string(dimension))
		if value == "" {
			break
		}
		d.filter[dimension] = []string{value}
		d.params.Set(string(dimension), value)
		d.Crumbs = append(d.Crumbs, crumb{value, d.link("/")})
	}
	return d
}

// intoCall goes on to a verb and resource.
func (d *drill) intoCall(verb, resource string) {
	d.filter[model.DimVerb], d.filter[model.DimResource] = []string{verb}, []string{resource}
	d.params.Set("verb", verb)
	d.params.Set("resource", resource)
	d.Crumbs = append(d.Crumbs, crumb{callName(verb, resource), d.link("/requests")})
}

func (d *drill) has(dimension model.Dimension) bool { return len(d.filter[dimension]) > 0 }

func (d *drill) link(path string, pairs ...string) string {
	return address(d.root+path, maps.Clone(d.params), pairs)
}

// Name is the place's own.
func (d drill) Name() string { return d.Crumbs[len(d.Crumbs)-1].Name }

// Above lists the steps before this one.
func (d drill) Above() []crumb { return d.Crumbs[:len(d.Crumbs)-1] }

func callName(verb, resource string) string {
	if verb == "" || isBucket(verb) {
		return cmp.Or(verb, resource, "(stored objects)")
	}
	return verb + " " + cmp.Or(resource, "(paths such as /healthz)")
}
