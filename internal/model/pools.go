package model

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/shopspring/decimal"
)

// Method is how the weights of a bill's pools are found. The values are stored.
type Method string

// The methods.
const (
	// MeasuredMethod charges for CPU, and weighs each component's pool by the CPU that it uses.
	MeasuredMethod Method = "measured"
	// FixedMethod takes the configured weights, and each driver's FixedWeight for the rest.
	FixedMethod Method = "fixed"
)

// Pools says how a month's bill is divided into pools. Statements store its JSON form.
type Pools struct {
	Method Method `json:"method"`
	// Weights leaves out the drivers that the method does not know. Those get no lines.
	Weights PerDriver `json:"weights"`
	// Items are the parts of the month's bill that go to one driver each, beside what the weights divide.
	Items PerDriver `json:"items,omitempty"`
	// Scraped are the components whose own CPU went into the weights.
	Scraped []Component `json:"scraped,omitempty"`
	// LacksCPU is set if the method is fixed only because some of the usage was computed without CPU.
	LacksCPU bool `json:"lacks_cpu,omitempty"`
}

// ComponentCPU is what a component's replicas used together, on average over the time that their scrapes cover.
type ComponentCPU struct {
	Cores   float64
	Covered Micros
}

// FixedPools lays a cluster's weights over everyone's, and those over the table's.
func (c *Config) FixedPools(cluster string) Pools {
	weights := PerDriver{}
	for _, spec := range DriverTable() {
		if spec.FixedWeight > 0 {
			weights[spec.Driver] = decimal.NewFromInt(spec.FixedWeight)
		}
	}
	maps.Copy(weights, c.Weights)
	maps.Copy(weights, c.Cluster(cluster).Weights)
	return Pools{Method: FixedMethod, Weights: weights}
}

// MeasuredPools gives the components what the drivers' MeasuredWeights leave of 100, in proportion to their cores.
// One that is not in cores is taken to stand to the others as it does on the test control plane.
func MeasuredPools(cores map[Component]float64) Pools {
	// From `go run ./benchmarks components`, in percent.
	components := []struct {
		Component
		pool  Driver
		share float64
	}{{APIServer, CPUDriver, 63.5}, {Etcd, CPUDriver, 19.1}, {Scheduler, SchedulingsDriver, 2.9}, {ControllerManager, ReconcilesDriver, 14.5}}

	pools, left := Pools{Method: MeasuredMethod, Weights: PerDriver{}}, decimal.NewFromInt(100)
	for _, spec := range DriverTable() {
		// The log is no part of the control plane's own cost.
		if spec.Driver != AuditDriver {
			pools.Weights[spec.Driver] = decimal.NewFromInt(spec.MeasuredWeight)
			left = left.Sub(pools.Weights[spec.Driver])
		}
	}
	var scrapedCores, scrapedShare float64
	for _, c := range components {
		if cores[c.Component] > 0 {
			pools.Scraped, scrapedCores, scrapedShare = append(pools.Scraped, c.Component), scrapedCores+cores[c.Component], scrapedShare+c.share
		}
	}
	shares := map[Driver]float64{}
	for _, c := range components {
		if cores[c.Component] > 0 {
			c.share = scrapedShare * (cores[c.Component] / scrapedCores)
		}
		shares[c.pool] += c.share
	}
	for driver, share := range shares {
		pools.Weights[driver] = left.Mul(decimal.NewFromFloat(share / 100)).Round(1)
	}
	return pools
}

// WeightsText lists the weights above 0, heaviest first.
func (p Pools) WeightsText() string {
	drivers := Drivers()
	slices.SortStableFunc(drivers[:], func(a, b Driver) int { return p.Weights[b].Cmp(p.Weights[a]) })
	var texts []string
	for _, driver := range drivers {
		if weight := p.Weights[driver]; weight.IsPositive() {
			texts = append(texts, string(driver)+" "+weight.String())
		}
	}
	return strings.Join(texts, ", ")
}

// SetsMethod reports whether the configuration itself decides a cluster's method.
func (c *Config) SetsMethod(cluster string) bool { return c.Method != "" || c.setsWeights(cluster) }

func (c *Config) setsWeights(cluster string) bool {
	return len(c.Weights) > 0 || len(c.Cluster(cluster).Weights) > 0
}

func (c *Config) setsRates() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(c.Clusters)), func(cluster Cluster) bool { return len(cluster.Rates) > 0 })
}

// MethodFor returns the method of a cluster's open months, given the store's statements in the order of closing.
// Unless the configuration decides, it is the one that the teams are used to.
func (c *Config) MethodFor(cluster string, closed []Statement) Method {
	switch {
	case c.setsWeights(cluster):
		return FixedMethod
	case c.Method != "":
		return c.Method
	}
	latest := map[string]*Config{}
	for i := range closed {
		latest[closed[i].Cluster] = &closed[i].Config
	}
	if frozen := latest[cluster]; frozen != nil {
		return cmp.Or(frozen.Method, FixedMethod)
	}
	for other, frozen := range latest {
		if frozen.Method != MeasuredMethod && !frozen.setsWeights(other) && !frozen.setsRates() {
			return FixedMethod
		}
	}
	if c.setsRates() {
		return FixedMethod
	}
	return MeasuredMethod
}
