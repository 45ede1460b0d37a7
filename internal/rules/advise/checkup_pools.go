package advise

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Switch is one month under the fixed weights and under measured pools, both by the same single dimension.
type Switch struct{ Fixed, Measured model.Report }

// pools says how the bill is divided, and what measured pools would change for one who has not chosen yet.
func (c *Checkup) pools() model.Check {
	const name = "pools"
	month := c.lastMonth()
	switch {
	case month.Pricing == model.RateCard:
		return passed(name, "a rate card has none")
	case c.Switch != nil:
		return warned(name, "the fixed weights are kept, so that no bill moves unasked: "+month.Pools.WeightsText()+". "+c.Switch.describe(),
			"Set method: measured to charge for CPU in the open months, or method: fixed to stay. report --config FILE tries either.")
	case month.Pools.LacksCPU:
		return warned(name, fmt.Sprintf("some of the usage of %s has no CPU, so the fixed weights divide it", month.Month),
			"Run kubetoll recompute. Usage whose requests are no longer stored stays as it is.")
	}
	return passed(name, string(month.Pools.Method)+": "+month.Pools.WeightsText())
}

func (s *Switch) describe() string {
	month := &s.Measured.Months[0]
	if month.Pools.LacksCPU {
		return fmt.Sprintf("Measured pools would be about %s. The usage of %s has no CPU to compare by", model.MeasuredPools(nil).WeightsText(), month.Month)
	}
	shares, costs := map[string]float64{}, map[string]model.Money{}
	metered := 1.0
	if month.Pricing == model.SplitBill {
		metered = 1 - float64(month.UnmeteredHours)/float64(month.Hours)
	}
	for _, row := range s.Measured.Rows {
		shares[row.Values[0]], costs[row.Values[0]] = row.Share, row.Cost
	}
	for _, row := range s.Fixed.Rows {
		shares[row.Values[0]] -= row.Share
		costs[row.Values[0]] -= row.Cost
	}
	moved, changes := 0.0, []string{}
	for _, payer := range slices.SortedFunc(maps.Keys(shares), func(a, b string) int {
		return cmp.Or(cmp.Compare(math.Abs(shares[b]), math.Abs(shares[a])), cmp.Compare(a, b))
	}) {
		if shares[payer] == 0 {
			break
		}
		moved += math.Abs(shares[payer]) / 2
		change := fmt.Sprintf("%+.1f points", 100*shares[payer])
		if s.Measured.Priced {
			change = strings.Replace("+"+month.Currency.Format(costs[payer]), "+-", "-", 1) + " " + month.Currency.Code()
		}
		changes = append(changes, payer+" "+change)
	}
	would := "Measured pools (" + month.Pools.WeightsText() + ") would move "
	if len(changes) == 0 {
		return would + "nothing in " + string(month.Month)
	}
	return fmt.Sprintf("%s%.1f%% of the metered cost of %s: %s", would, 100*moved/metered, month.Month, someNames(changes))
}
