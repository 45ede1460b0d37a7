package console

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/report"
)

type requestsView struct {
	drill
	Rows []requestRow
	// Newest and Older lead to other pages, if there are any.
	Newest, Older string
}

type requestRow struct {
	report.ClusterRequest
	Time, Link string
}

// Object names the request's target.
func (r requestRow) Object() string {
	if r.Namespace != "" && r.Name != "" {
		return r.Namespace + "/" + r.Name
	}
	if r.Namespace != "" {
		return r.Namespace + "/"
	}
	return cmp.Or(r.Name, r.Call.Path, "(whole cluster)")
}

// Open reports whether the request's end was never logged.
func (r requestRow) Open() bool { return r.Stage == model.ResponseStarted && r.Code < 400 }

// Traits words the yes-or-no parts of the request.
func (r requestRow) Traits() (words []string) {
	for _, trait := range []struct {
		model.Traits
		word string
	}{
		{model.Continued, "a later page"}, {model.AnyVersion, "resourceVersion=0"}, {model.InitialEvents, "starts with a full list"},
		{model.DryRun, "dry run"}, {model.Deprecated, "deprecated API"},
	} {
		if r.Call.Traits.Has(trait.Traits) {
			words = append(words, trait.word)
		}
	}
	return words
}

func (c *console) requests(v *visit) (answer, error) {
	period := v.period
	if v.query.Has("before") {
		before, err := v.instant("before")
		if err != nil {
			return nil, err
		}
		period.To = before
	}
	view, err := c.listRequests(v, period)
	if v.query.Has("before") {
		view.Newest = v.Here()
	}
	return page{template: "requests", title: view.Name(), view: view}, err
}

// request goes through the list, so it can show nothing that the list would hide.
func (c *console) request(v *visit) (answer, error) {
	at, err := v.instant("at")
	if err != nil {
		return nil, err
	}
	view, err := c.listRequests(v, model.Interval{From: at, To: at + 1})
	if err != nil {
		return nil, err
	}
	for _, row := range view.Rows {
		if row.ID.String() == v.query.Get("id") {
			view.Rows, view.Crumbs = []requestRow{row}, append(view.Crumbs, crumb{Name: "Request"})
			return page{template: "request", title: "Request", view: view}, nil
		}
	}
	return nil, problem{http.StatusNotFound, "There is no such request here. A sealed month keeps its costs, but not its requests."}
}

func (c *console) listRequests(v *visit, period model.Interval) (requestsView, error) {
	view := requestsView{drill: readDrill(v)}
	if !view.has(model.DimComponent) || v.query.Get("verb") == "" {
		return view, problem{http.StatusBadRequest, "A list of requests needs a namespace, a component and a verb. Start from Costs."}
	}
	view.intoCall(v.query.Get("verb"), v.query.Get("resource"))
	if period.To <= period.From {
		return view, nil
	}
	found, err := v.source.Requests(v.ctx, report.RequestQuery{Period: period, Filter: view.filter, Limit: rowsPerPage})
	for _, r := range found.Requests {
		view.Rows = append(view.Rows, requestRow{
			ClusterRequest: r, Time: r.Received.Time().In(v.zone).Format("2006-01-02 15:04:05.000 MST"),
			Link: view.link("/request", "at", strconv.FormatInt(int64(r.Received), 10), "id", r.ID.String()),
		})
	}
	if found.Older != 0 {
		view.Older = v.Here("before", strconv.FormatInt(int64(found.Older), 10))
	}
	return view, err
}

// instant reads a parameter that holds microseconds within the period.
func (v *visit) instant(key string) (model.Micros, error) {
	number, err := strconv.ParseInt(v.query.Get(key), 10, 64)
	if at := model.Micros(number); err == nil && v.period.From <= at && at <= v.period.To {
		return at, nil
	}
	return 0, problem{http.StatusBadRequest, "The link's `" + key + "` is no time within " + v.PeriodName() + "."}
}
