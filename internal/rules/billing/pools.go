package billing

import (
	"maps"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
)

// mostWithoutCPU is the part of a month's requests that may lack CPU. They go free under the measured method.
const mostWithoutCPU = 0.01

// choosePools finds the weights of a month whose activity has been read.
func (c *costing) choosePools() model.Pools {
	if c.Settled != nil {
		return *c.Settled
	}
	fixed := c.Config.FixedPools(c.Cluster)
	if c.Method != model.MeasuredMethod {
		return fixed
	}
	if float64(c.activity.RequestsWithoutCPU) > mostWithoutCPU*float64(c.activity.Requests) {
		fixed.LacksCPU = true
		return fixed
	}
	// A few scrapes say little about a month. The first and last quarter-hours may have been active for only a moment.
	least := model.Micros(len(c.activity.Quarters)-2) * model.Quarter / 2
	cores := map[model.Component]float64{}
	for component, used := range c.activity.Components {
		if used.Covered >= least {
			cores[component] = used.Cores
		}
	}
	return model.MeasuredPools(cores)
}

// commonPools are the pools of one bill over several months. Measured ones are averaged by their metered time.
// Months that differ in another way fall back on the weights that hold for every cluster.
func commonPools(costings []*costing) model.Pools {
	active := slices.DeleteFunc(slices.Clone(costings), func(c *costing) bool { return len(c.hours.metered) == 0 })
	if len(active) == 0 {
		return costings[0].pools
	}
	all := func(holds func(model.Pools) bool) bool {
		return !slices.ContainsFunc(active, func(c *costing) bool { return !holds(c.pools) })
	}
	first := active[0].pools
	if all(func(p model.Pools) bool { return maps.EqualFunc(p.Weights, first.Weights, decimal.Decimal.Equal) }) {
		return first
	}
	if !all(func(p model.Pools) bool { return p.Method == model.MeasuredMethod }) {
		fixed := active[0].Config.FixedPools("")
		fixed.LacksCPU = !all(func(p model.Pools) bool { return !p.LacksCPU })
		return fixed
	}
	mean, quarters := model.Pools{Method: model.MeasuredMethod, Weights: model.PerDriver{}}, decimal.Zero
	for _, c := range active {
		own := decimal.NewFromInt(int64(len(c.hours.metered)))
		quarters, mean.Scraped = quarters.Add(own), append(mean.Scraped, c.pools.Scraped...)
		for driver, weight := range c.pools.Weights {
			mean.Weights[driver] = mean.Weights[driver].Add(weight.Mul(own))
		}
	}
	for driver, sum := range mean.Weights {
		mean.Weights[driver] = sum.DivRound(quarters, 1)
	}
	mean.Scraped = slices.DeleteFunc(slices.Clone(model.Components()), func(c model.Component) bool { return !slices.Contains(mean.Scraped, c) })
	return mean
}

// driversWithLines tells those that have a weight, an item or a rate, be it 0. So a new driver leaves older terms' lines as they were.
func (c *costing) driversWithLines() (has [model.DriverCount]bool) {
	for _, priced := range []model.PerDriver{c.pools.Weights, c.pools.Items, c.Config.Cluster(c.Cluster).Rates} {
		for d, driver := range model.Drivers() {
			_, found := priced[driver]
			has[d] = has[d] || found
		}
	}
	return has
}
