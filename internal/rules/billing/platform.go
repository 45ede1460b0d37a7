package billing

import (
	"math/big"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// spreadPlatform hands the team (platform)'s usage to the others' namespaces, if the policy says so. That is the
// bucket, unless a rule claims it, and the shared namespaces that rules give to it.
// It stays where it is if no namespace has any cost.
func (c *costing) spreadPlatform() {
	if c.Config.Platform != model.SpreadPlatform && c.Config.Platform != model.EvenPlatform {
		return
	}
	costs := map[account]*big.Int{}
	for payer, used := range c.quantities(wholeMonth) {
		if cost := used.worth(&c.prices); cost.Sign() > 0 && !model.IsBucket(payer.namespace) && payer.team != model.Platform {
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
		switch at := slices.IndexFunc(h.accounts, func(part accountSlice) bool { return part.team == model.Platform }); {
		case at < 0:
		case len(h.accounts) == 1:
			h.accounts, h.spread = receivers, true
		default:
			h.accounts = slices.Replace(h.accounts, at, at+1, within(h.accounts[at].slice, receivers)...)
		}
	}
}

// passedOn reports whether any of a holding is spread over other namespaces.
func (h *holding) passedOn() bool {
	return h.spread || slices.ContainsFunc(h.accounts, func(part accountSlice) bool { return part.namespace != h.namespace })
}

// within shrinks slices of the whole to fill a part of it.
func within(part slice, whole []accountSlice) []accountSlice {
	at := func(point uint64) uint64 { return part.from + uint64(slice{to: point}.of(int64(part.width()))) }
	shrunk := make([]accountSlice, len(whole))
	for i, s := range whole {
		shrunk[i] = accountSlice{s.account, slice{at(s.from), at(s.to)}}
	}
	return shrunk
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
