package closing

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Slips says what makes a transfer look mistyped, given the teams that are known and the cluster's highest monthly cost, or zero.
func Slips(a *model.Adjustment, teams []string, most model.Money) (slips []string) {
	const named = 12
	teams = slices.Compact(slices.Sorted(slices.Values(teams)))
	teams = slices.DeleteFunc(teams, func(team string) bool { return team == "" || model.IsBucket(team) })
	hint := "there are no teams yet"
	if len(teams) > named {
		hint = "`kubetoll report --by team` lists them"
	} else if len(teams) > 0 {
		hint = "the teams are " + strings.Join(teams, ", ")
	}
	for _, team := range []string{a.From, a.To} {
		if !slices.Contains(teams, team) && !model.IsBucket(team) {
			slips = append(slips, fmt.Sprintf("there is no team %q: %s", team, hint))
		}
	}
	if most > 0 && a.Amount > most {
		slips = append(slips, fmt.Sprintf("%s is more than the highest monthly bill of cluster %s, %s %s",
			a.Currency.Grouped(a.Amount), a.Cluster, a.Currency.Grouped(most), a.Currency.Code()))
	}
	return slips
}
