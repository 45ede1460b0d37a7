package export

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/kubetoll/kubetoll/internal/model"
)

// proseWidth is in characters.
const proseWidth = 120

// addMethod explains the figures to a reader who has only the workbook.
func (b *workbook) addMethod(c *model.Chargeback) {
	b.addSheet("Method", 1, []float64{24, proseWidth}, func(s *sheet) {
		s.addHeader([]string{"Method", ""})
		s.explain("Who pays", "Each request to the Kubernetes API is charged once. A team's own software pays for what it asks. "+
			"Work that the control plane does for a namespace is charged to that namespace. Owner rules then map namespaces to teams.")
		s.explain("Lines", "A line is one driver's quantity for one namespace and team, times the unit price. Money is rounded once, "+
			"so that the lines of a split bill add up to it exactly. The Lines sheet holds every line, and sums to the total.")
		s.explain("Corrections", "A closed month never changes. Late usage and corrected invoices appear on a later statement as differences, "+
			"which name the month that they amend. Adjustments are transfers between teams. The Corrections sheet repeats these lines alone.")
		s.explain(model.Platform, "The cost of running the cluster itself, such as node heartbeats.")
		s.explain(model.Unassigned, "Usage that no owner rule or label gives to a team.")
		s.explain(model.Unlogged, "Load that the cluster's metrics show, and its audit policy leaves out.")
		s.explain(model.Unmetered, "The bill's share of the hours that have no data.")
		s.explain(model.Idle, "What is left of the bill where a unit price is capped, or nothing was used.")
		for i := range c.Statements {
			s.add()
			s.explainStatement(&c.Statements[i])
		}
	})
}

// explain sets the row's height, since not every spreadsheet fits it to wrapped text.
func (s *sheet) explain(topic, text string) {
	const pointsPerLine = 16
	s.addTall(min(float64(pointsPerLine*(1+len(text)/proseWidth)), excelize.MaxRowHeight), styled(s.label, topic), styled(s.prose, text))
}

func (s *sheet) explainStatement(statement *model.Statement) {
	const layout = "2006-01-02 15:04 UTC"
	s.addHeader([]string{"Statement", statement.ID()})
	s.explain("Period", fmt.Sprintf("%s up to %s (the month in %s)", statement.Period.From.Time().Format(layout),
		statement.Period.To.Time().Format(layout), cmp.Or(statement.Config.Timezone, "UTC")))
	if statement.Closed() {
		s.explain("Closed", statement.ClosedAt.Time().Format(layout))
		s.explain("Digest", statement.Digest)
	}
	if statement.HasBill {
		s.explain("Bill", s.currency.Format(statement.Bill)+" "+s.currency.Code())
	}
	s.explain("Pricing", pricing(statement))
	s.explain("Response sizes", statement.EvidenceMix()+
		". Measured sizes come from traces, calibrated ones are scaled to the cluster's own totals, and modelled ones are estimates.")
	if cpu := statement.CPUEvidence; cpu.Total() > 0 {
		s.explain("CPU", fmt.Sprintf("%.1f%% is calibrated to what the apiserver was measured to use. The rest is modelled from the requests.",
			100*float64(cpu.Calibrated)/float64(cpu.Total())))
	}
	s.explain("Coverage", statement.CoverageSummary())
	for _, objection := range statement.Forced {
		s.explain("Forced despite", objection)
	}
	for _, note := range statement.Notes {
		s.explain("Note", note)
	}
}

func pricing(statement *model.Statement) string {
	switch statement.Pricing {
	case model.RateCard:
		return "A rate card: each unit has a fixed price, so the charges may be more or less than the bill."
	case model.Unpriced:
		return "No bill or rate card is configured, so the lines have quantities and no cost."
	}
	pools, origin := statement.UsedPools(), "The weights are fixed: "
	if pools.Method == model.MeasuredMethod {
		origin = "The weights are measured. They follow the CPU that each component uses, on this cluster where scraped (" +
			cmp.Or(strings.Trim(fmt.Sprint(pools.Scraped), "[]"), "none was") + ") and otherwise on a test control plane: "
	}
	return "The bill is divided into pools by weight, and each pool by use. A pool without use passes its weight on. " + origin + pools.WeightsText() + "."
}
