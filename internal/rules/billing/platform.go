package billing

import (
	"math/big"

	"github.com/kubetoll/kubetoll/internal/model"
)

// spreadPlatform hands the (platform) usage that no rule has claimed to the namespaces, if the policy says so.
// It stays where it is if no namespace has any cost.
func (c *costing) spreadPlatform() {
	if c.Config.Platform != model.SpreadPlatform && c.Config.Platform != model.EvenPlatform {
		return
	}
	costs := map[account]*big.Int{}
	for payer, used := range c.quantities(wholeMonth) {
		if cost := used.worth(&c.prices); cost.Sign() > 0 && !model.IsBucket(payer.namespace) {
			costs[payer] = cost
		}
	}
	if len(costs) == 0 {
		return
	}
	payers := sortedAccounts(costs)
	weights := make([]*big.Int, len(payers))
	for i, payer := range payers {
		weights[i] = costs[payer]
	}
	if c.Config.Platform == model.EvenPlatform {
		weights = evenWeights(payers)
	}
	receivers := make([]accountSlice, len(payers))
	for i, part := range slicesOf(weights) {
		receivers[i] = accountSlice{payers[i], part}
	}
	for _, h := range c.holdings {
		if h.namespace == model.Platform && h.owner.teams[0].team == model.Platform {
			h.accounts, h.spread = receivers, true
		}
	}
}

// evenWeights gives each team the same, and divides that evenly over its namespaces.
// A namespace without an owner counts as a team.
func evenWeights(payers []account) []*big.Int {
	namespaces := map[string]int{}
	for _, payer := range payers {
		namespaces[payer.team]++
	}
	namespaces[model.Unassigned] = 1
	weights := make([]*big.Int, len(payers))
	for i, payer := range payers {
		weights[i] = scaledBy(fineScale(), 1, namespaces[payer.team])
	}
	return weights
}
