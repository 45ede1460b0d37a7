package closing

import (
	"fmt"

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

// Objections lists what speaks against closing a statement, unless forced. undrained describes the queues that are behind.
func Objections(statement *model.Statement, undrained []string) []string {
	var objections []string
	if statement.UnmeteredHours > 0 {
		objections = append(objections, fmt.Sprintf("%d of %d hours have no data", statement.UnmeteredHours, statement.Hours))
	}
	return append(objections, undrained...)
}
