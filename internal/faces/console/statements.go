package console

import (
	"bytes"
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/export"
)

const statementsPerPage = 15

type statementsView struct {
	// Status is closed, partly closed or provisional. It is empty if there is no statement.
	Status string
	// Open counts the statements that are left out.
	Open int
	// Totals has one for each currency.
	Totals []currencyTotal
	// Clusters has each statement, and then each month that is left out.
	Clusters []statementRow
	Teams    []teamRow
	// Lines are shown for one team at a time. Pager belongs to them, or else to Teams.
	Lines               []lineRow
	Pager, ClusterPager pager
	// Nothing says why there are no lines.
	Nothing string
}

type currencyTotal struct {
	Currency model.Currency
	// RatedBill is that of the clusters which charge by a rate card, and Over is how much more their charges are.
	Total, RatedBill, Over model.Money
	Downloads              []crumb
}

type statementRow struct {
	// Statement is nil for a month that is left out.
	*model.Statement
	Name, Link string
	// Over is by how much a rate card recovers more than the bill, where that is known.
	Over  string
	Notes []string
}

type teamRow struct {
	model.Subtotal
	Currency model.Currency
}

type lineRow struct {
	model.StatementLine
	Currency    model.Currency
	Used, Price string
}

// chargeback is the visit's months, cut down to its team.
func (v *visit) chargeback() (*model.Chargeback, error) {
	v.wholeMonths()
	chargeback, err := v.source.Chargeback(v.ctx, v.months, v.Cluster)
	if errors.Is(err, model.ErrNothingBilled) {
		return &model.Chargeback{Month: v.months.First}, nil
	}
	return &chargeback, err
}

func statements(v *visit) (answer, error) {
	chargeback, err := v.chargeback()
	if err != nil {
		return nil, err
	}
	var view statementsView
	parts := chargeback.ByCurrency()
	for _, part := range parts {
		total, teams := currencyTotal{Currency: part.Currency(), Total: part.Total()}, part.Teams()
		for i := range part.Statements {
			if over, known := part.Statements[i].Recovery(); known {
				total.RatedBill, total.Over = total.RatedBill+part.Statements[i].Bill, total.Over+over
			}
		}
		for _, team := range teams {
			view.Teams = append(view.Teams, teamRow{team, part.Currency()})
		}
		if len(teams) > 0 {
			total.Downloads = downloads(v, &part, len(parts) > 1)
			view.Totals = append(view.Totals, total)
		}
	}
	for i := range chargeback.Statements {
		view.add(v, &chargeback.Statements[i])
	}
	for _, open := range chargeback.OpenMonths {
		view.Status, view.Open = "partly closed", view.Open+1
		view.Clusters = append(view.Clusters, statementRow{
			Name: (&model.Statement{Cluster: open.Cluster, Basis: model.Basis{Month: open.Month}}).ID(),
			Link: v.Here("cluster", open.Cluster, "month", string(open.Month), "clusters", ""),
		})
	}
	if len(view.Teams) == 0 {
		view.Nothing = whyNothing(v, chargeback)
	}
	view.Clusters, view.ClusterPager = paginateBy(v, "clusters", statementsPerPage, view.Clusters)
	if v.Team != "" {
		view.Lines, view.Pager = paginate(v, view.Lines)
	} else {
		view.Teams, view.Pager = paginate(v, view.Teams)
	}
	return page{template: "statements", title: "Statement for " + v.PeriodName(), view: view}, nil
}

func (view *statementsView) add(v *visit, s *model.Statement) {
	row := statementRow{Statement: s, Name: s.ID(), Link: v.Here("cluster", s.Cluster, "month", string(s.Month), "clusters", "")}
	if over, known := s.Recovery(); known {
		row.Over = signed(s.Config.Currency, over)
	}
	if s.Pricing == model.Unpriced {
		row.Notes = []string{"It has no `bill` or `rates` in the configuration, so its lines hold quantities and no cost."}
	}
	if v.Team == "" && v.Admin {
		row.Notes = append(row.Notes, s.Notes...)
		for _, objection := range s.Forced {
			row.Notes = append(row.Notes, "Closed by force: "+objection+".")
		}
	}
	if view.Status = s.Status(); v.Team == "" || len(s.Lines) > 0 {
		view.Clusters = append(view.Clusters, row)
	}
	if v.Team == "" {
		return
	}
	for _, line := range s.Lines {
		spec, currency := line.Driver.Spec(), s.Config.Currency
		shown := lineRow{StatementLine: line, Currency: currency, Used: spec.Text(line.Quantity.Abs()), Price: priceText(currency, line.Driver, line.UnitPrice)}
		if spec.Measure == model.InCount && !line.Quantity.IsZero() {
			shown.Used += " " + spec.Unit
		}
		if line.Quantity.IsNegative() {
			shown.Used = "−" + shown.Used
		}
		view.Lines = append(view.Lines, shown)
	}
}

func whyNothing(v *visit, c *model.Chargeback) string {
	switch {
	case len(c.Statements) == 0:
		return "No cluster has requests or a bill in this period."
	case c.Team == "":
		return "The clusters have no usage in this period, and no bill that would be charged without any."
	case len(c.OpenMonths) > 0:
		return "The closed statements charge nothing to " + c.Team + ". Those that are still open are left out: pick one below for its provisional figures."
	}
	return "Team " + c.Team + " owned nothing that used the control plane in " + v.PeriodName() + ", and no correction or adjustment names it."
}

func downloads(v *visit, part *model.Chargeback, oneOfSeveral bool) (links []crumb) {
	names := map[model.ExportFormat]string{model.CSV: "CSV", model.Journal: "Journal", model.XLSX: "Excel", model.FOCUS: "FOCUS", model.Parquet: "Parquet"}
	var currency string
	if oneOfSeveral {
		currency = part.Currency().Code()
	}
	for _, format := range model.ExportFormats() {
		links = append(links, crumb{cmp.Or(names[format], string(format)), v.Link("/statements/download", "currency", currency, "format", string(format))})
	}
	return links
}

var notInFileName = regexp.MustCompile(`[^\pL\pN._-]+`)

func download(v *visit) (answer, error) {
	format, err := model.ParseExportFormat(v.query.Get("format"))
	if err != nil {
		return nil, problem{http.StatusBadRequest, sentence(err.Error())}
	}
	chargeback, err := v.chargeback()
	if err != nil {
		return nil, err
	}
	currency := strings.ToUpper(v.query.Get("currency"))
	if currency != "" {
		chargeback.Statements = slices.DeleteFunc(slices.Clone(chargeback.Statements), func(s model.Statement) bool { return s.Config.Currency.Code() != currency })
	}
	if err := chargeback.CheckCurrency(); err != nil {
		return nil, err
	}
	if len(chargeback.Teams()) == 0 {
		return nil, problem{http.StatusNotFound, "There is nothing to post for " + v.PeriodName() + "."}
	}
	name := strings.Join([]string{"kubetoll", v.Named, v.Cluster, v.Team, currency}, " ")
	if !chargeback.Closed() {
		name += " provisional"
	}
	name = strings.Trim(notInFileName.ReplaceAllString(name, "-"), "-") + export.Extension(format)
	var content bytes.Buffer
	err = export.Write(&content, format, chargeback)
	return file{name: name, contentType: export.ContentType(format), content: content.Bytes()}, err
}
