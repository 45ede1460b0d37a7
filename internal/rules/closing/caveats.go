package closing

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Caveats says what a statement's figures cannot know. Every team may read them, so they hold no amounts.
func Caveats(statement *model.Statement) []string {
	// Hours without data are an objection already.
	losses := statement.Coverage
	losses.SilentHours = 0
	notes := losses.Warnings()
	if statement.NoReads {
		notes = append(notes, "The audit log holds no reads at all, so gets, lists and watches, and their bytes, are not billed.")
	}
	if 2*statement.Evidence.Modelled > statement.Evidence.Total() {
		notes = append(notes, "Most response sizes are modelled, so the split of api_bytes is rough. Apiserver metrics or traces would sharpen it.")
	}
	if statement.Pools.LacksCPU && statement.Pricing != model.RateCard {
		notes = append(notes, "Some usage was computed before CPU was modelled, so the fixed weights divide this month's bill.")
	}
	return notes
}

// Objections lists what speaks against closing a statement, unless forced. gaps are its runs of hours without data,
// and undrained describes the queues that are behind.
func Objections(statement *model.Statement, gaps []model.Interval, undrained []string) []string {
	var objections []string
	if statement.UnmeteredHours > 0 {
		objections = append(objections, fmt.Sprintf("%d of %d hours have no data: %s", statement.UnmeteredHours, statement.Hours, nameGaps(gaps, &statement.Config)))
	}
	if bill := statement.Config.Cluster(statement.Cluster).Bill; bill.Due(statement.Month).Source == model.ExportedBill {
		if invoice := bill.Invoices[statement.Month]; invoice.StopsShort(statement.Month) {
			objections = append(objections, fmt.Sprintf("its billing export ends on %s: import a later one", invoice.LastDay()))
		}
	}
	return append(objections, undrained...)
}

// nameGaps names the longest few, in order of time.
func nameGaps(gaps []model.Interval, config *model.Config) string {
	const most, layout = 5, "2006-01-02 15:04"
	// The month was priced in this zone.
	zone, _ := config.Location()
	longest := slices.SortedStableFunc(slices.Values(gaps), func(a, b model.Interval) int { return cmp.Compare(b.To-b.From, a.To-a.From) })
	longest = longest[:min(len(longest), most)]
	var names []string
	for _, gap := range gaps {
		if slices.Contains(longest, gap) {
			names = append(names, gap.From.Time().In(zone).Format(layout)+" to "+gap.To.Time().In(zone).Format(layout))
		}
	}
	text := strings.Join(names, ", ") + " (" + zone.String() + ")"
	if len(gaps) > most {
		text += fmt.Sprintf(", and %d more, which `kubetoll report --by hour --namespace '%s'` lists", len(gaps)-most, model.Unmetered)
	}
	return text
}
