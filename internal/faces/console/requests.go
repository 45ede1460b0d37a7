package console

import (
	"cmp"
	"net/http"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/report"
)

type requestsView struct {
	drill
	// Charged is the row of Costs that the list lies behind, and Count its requests, of which it may pay only a part.
	Charged  model.ReportRow
	Count    int64
	Currency model.Currency
	Priced   bool
	// Shared is set if others pay a part.
	Shared bool
	Rows   []requestRow
	Why    string
	// Newest and Older lead to other pages, if there are any.
	Newest, Older string
}

// Part is how much of the requests is Charged, from 0 to 1.
func (view *requestsView) Part() float64 {
	return float64(view.Charged.Requests) / model.OneRequest / float64(max(view.Count, 1))
}

// CostOf writes a request's cost, which is mostly less than a minor unit.
func (view *requestsView) CostOf(r requestRow) string { return fineMoney(view.Currency, r.Cost) }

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

func requests(v *visit) (_ answer, err error) {
	var before model.Micros
	if v.query.Has("before") {
		if before, err = v.instant("before"); err != nil {
			return nil, err
		}
	}
	view, err := listRequests(v, before, rowsPerPage)
	if before != 0 {
		view.Newest = v.Here()
	}
	return page{template: "requests", title: view.Name(), view: view}, err
}

// request goes through the list, so it can show nothing that the list would hide.
func request(v *visit) (answer, error) {
	at, err := v.instant("at")
	if err != nil {
		return nil, err
	}
	// A page holds all requests of its last microsecond.
	view, err := listRequests(v, at+1, 1)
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

func listRequests(v *visit, before model.Micros, limit int) (*requestsView, error) {
	view := &requestsView{drill: readDrill(v)}
	if !view.has(model.DimComponent) || v.query.Get("verb") == "" {
		return view, problem{http.StatusBadRequest, "A list of requests needs a namespace, a component and a verb. Start from Costs."}
	}
	view.intoCall(v.query.Get("verb"), v.query.Get("resource"))
	view.Why = view.link("/explain")
	var (
		found report.RequestPage
		costs model.Report
		group errgroup.Group
	)
	group.Go(func() (err error) {
		found, err = v.source.Requests(v.ctx, report.RequestQuery{Period: v.interval, Before: before, Filter: view.filter, Limit: limit})
		return err
	})
	group.Go(func() (err error) {
		costs, err = v.source.Report(v.ctx, v.reportQuery(view.filter, model.DimDriver))
		return err
	})
	err := group.Wait()
	view.Charged, view.Count, view.Currency, view.Priced = costs.Total, found.Count, costs.Currency, costs.Priced
	view.Shared = view.Count > 0 && view.Part() < 0.9995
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
	if at := model.Micros(number); err == nil && v.interval.From <= at && at <= v.interval.To {
		return at, nil
	}
	return 0, problem{http.StatusBadRequest, "The link's `" + key + "` is no time within " + v.PeriodName() + "."}
}
