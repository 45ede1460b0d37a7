package console

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/export"
)

type statementsView struct {
	*model.Chargeback
	Teams []model.Subtotal
	// Lines are shown for one team at a time. Pager belongs to them, or else to Teams.
	Lines     []model.StatementLine
	Pager     pager
	Downloads []crumb
	Notes     []string
}

// chargeback is the visit's month, cut down to its team. A period of days stands for the month of its last day.
func (c *console) chargeback(v *visit) (*model.Chargeback, error) {
	v.Month, v.From, v.Through = model.MonthOf(v.period.To-1, v.zone), "", ""
	chargeback, err := v.source.Chargeback(v.ctx, model.OneMonth(v.Month), v.Cluster)
	if errors.Is(err, model.ErrNothingBilled) {
		return &model.Chargeback{Month: v.Month}, nil
	}
	return &chargeback, cmp.Or(err, chargeback.CheckCurrency())
}

func (c *console) statements(v *visit) (answer, error) {
	chargeback, err := c.chargeback(v)
	if err != nil {
		return nil, err
	}
	view := statementsView{Chargeback: chargeback, Teams: chargeback.Teams()}
	if len(chargeback.Open) > 0 {
		view.Notes = []string{"Left out, since they are still open: " + strings.Join(chargeback.Open, ", ") + "."}
	}
	for _, s := range chargeback.Statements {
		if v.Team != "" {
			view.Lines = append(view.Lines, s.Lines...)
		}
		if s.Pricing == model.Unpriced {
			view.Notes = append(view.Notes, s.Cluster+" has no `bill` or `rates` in the configuration, so its lines hold quantities and no cost.")
		}
		if s.Pricing == model.SplitBill {
			view.Notes = append(view.Notes, s.Cluster+" is divided by the method "+s.MethodText()+".")
		}
		if s.Closed() {
			view.Notes = append(view.Notes, fmt.Sprintf("%s was closed at %s.", s.Cluster, v.Clock(s.ClosedAt.Time())))
		}
		if v.Admin {
			for _, note := range s.Notes {
				view.Notes = append(view.Notes, s.Cluster+": "+note)
			}
			for _, objection := range s.Forced {
				view.Notes = append(view.Notes, s.Cluster+" was closed by force: "+objection)
			}
		}
	}
	if v.Team != "" {
		view.Lines, view.Pager = paginate(v, view.Lines)
	} else {
		view.Teams, view.Pager = paginate(v, view.Teams)
	}
	names := map[model.ExportFormat]string{model.CSV: "CSV", model.Journal: "Journal", model.XLSX: "Excel", model.FOCUS: "FOCUS", model.Parquet: "Parquet"}
	for _, format := range model.ExportFormats() {
		view.Downloads = append(view.Downloads, crumb{names[format], v.Link("/statements/download", "team", v.Team, "format", string(format))})
	}
	return page{template: "statements", title: "Statement for " + v.PeriodName(), view: view}, nil
}

var notInFileName = regexp.MustCompile(`[^\pL\pN._-]+`)

func (c *console) download(v *visit) (answer, error) {
	format, err := model.ParseExportFormat(v.query.Get("format"))
	if err != nil {
		return nil, problem{http.StatusBadRequest, err.Error() + "."}
	}
	chargeback, err := c.chargeback(v)
	if err != nil {
		return nil, err
	}
	if len(chargeback.Teams()) == 0 {
		return nil, problem{http.StatusNotFound, "There is nothing to post for " + v.PeriodName() + "."}
	}
	name := strings.Join([]string{"kubetoll", string(v.Month), v.Cluster, v.Team}, " ")
	if !chargeback.Closed() {
		name += " provisional"
	}
	name = strings.Trim(notInFileName.ReplaceAllString(name, "-"), "-") + export.Extension(format)
	var content bytes.Buffer
	err = export.Write(&content, format, chargeback)
	return file{name: name, contentType: export.ContentType(format), content: content.Bytes()}, err
}
