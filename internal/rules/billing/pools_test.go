package billing

import (
	"context"
	"slices"
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
)

// scraped is a Source whose clusters' components were measured.
type scraped struct {
	memory
	components map[string]map[model.Component]model.ComponentCPU
}

func (s scraped) Activity(ctx context.Context, cluster string, period model.Interval) (model.Activity, error) {
	activity, err := s.memory.Activity(ctx, cluster, period)
	activity.Components = s.components[cluster]
	return activity, err
}

// lightAndHeavy has web make the requests, db use the CPU and batch use the scheduler.
func lightAndHeavy() []model.Usage {
	web, db, batch := requests("2026-11-02 10:00", "web", 90), requests("2026-11-02 10:00", "db", 10), requests("2026-11-02 10:00", "batch", 0)
	web.CPUMicros, db.CPUMicros, batch.Schedulings = 1e6, 3e6, 1
	return []model.Usage{web, db, batch}
}

func halfForTheScheduler(covered model.Micros) map[model.Component]model.ComponentCPU {
	return map[model.Component]model.ComponentCPU{
		model.APIServer: {Cores: 3, Covered: covered}, model.Etcd: {Cores: 1, Covered: covered},
		model.Scheduler: {Cores: 4, Covered: covered}, model.ControllerManager: {Cores: 0.5, Covered: covered},
	}
}

func measuredConfig() *model.Config {
	config := billed(model.Bill{PerHour: new(number("70"))})
	config.Method = model.MeasuredMethod
	return config
}

func splitOver(t *testing.T, source Source, config *model.Config, clusters ...string) model.Report {
	scope := Scope{Config: config, Bill: new(model.Money(7000))}
	for _, cluster := range clusters {
		scope.Months = append(scope.Months, termsOf(t, config, cluster, "2026-11"))
	}
	return mustReport(t, mustOpen(t, source, scope), nil, model.DimNamespace)
}

func TestMeasuredPoolsChargeForCPU(t *testing.T) {
	source := scraped{memory{"prod": lightAndHeavy()}, map[string]map[model.Component]model.ComponentCPU{"prod": halfForTheScheduler(model.Minute)}}
	same(t, "the costs", money{"web": 875, "db": 2625, "batch": 3500}, costs(splitOver(t, source, measuredConfig(), "prod")))

	for hour := range model.Micros(6) {
		later := source.memory["prod"][0]
		later.Quarter += hour * model.Hour
		source.memory["prod"] = append(source.memory["prod"], later)
	}
	terms := termsOf(t, measuredConfig(), "prod", "2026-11")
	same(t, "the pools of hours that were scraped for a minute", model.MeasuredPools(nil), mustPrice(t, source, terms).Pools)
	terms.Settled = new(model.MeasuredPools(map[model.Component]float64{model.APIServer: 1, model.Scheduler: 1}))
	same(t, "the pools of a closed month", *terms.Settled, mustPrice(t, source, terms).Pools)
}

func TestWeightsAndRatesGiveTheLinesThatTheyGaveWithoutCPU(t *testing.T) {
	withoutCPU := lightAndHeavy()
	for i := range withoutCPU {
		withoutCPU[i].CPUMicros = 0
	}
	weighed := billed(model.Bill{PerMonth: new(number("720"))})
	weighed.Weights = model.PerDriver{model.RequestsDriver: number("7")}
	rated := &model.Config{Clusters: map[string]model.Cluster{"prod": {Rates: model.PerDriver{model.RequestsDriver: number("0.5")}}}}
	for _, config := range []*model.Config{weighed, rated} {
		terms := termsOf(t, config, "prod", "2026-11")
		same(t, "the lines", mustPrice(t, memory{"prod": withoutCPU}, terms).Lines, mustPrice(t, memory{"prod": lightAndHeavy()}, terms).Lines)
	}
	rated.Clusters["prod"].Rates[model.CPUDriver] = number("2")
	same(t, "with a rate for a second of CPU", money{"web": 4700, "db": 1100}, costs(mustReport(t, november(t, rated, lightAndHeavy()...), nil, model.DimNamespace)))
}

func TestAClustersWeightsLieOverEveryonesAndTheFixedOnes(t *testing.T) {
	config := &model.Config{
		Weights:  model.PerDriver{model.RequestsDriver: number("20"), model.CPUDriver: number("999")},
		Clusters: map[string]model.Cluster{"prod": {Weights: model.PerDriver{model.CPUDriver: number("40")}}},
	}
	same(t, "20, 40 and 10", money{"web": 2800, "db": 3200, "batch": 1000}, costs(splitOver(t, memory{"prod": lightAndHeavy()}, config, "prod")))
}

func TestAMonthWithUsageThatLacksCPUTakesTheFixedWeights(t *testing.T) {
	for old, wantFixed := range map[int64]bool{1: false, 100: true} {
		report := splitOver(t, memory{"prod": append(lightAndHeavy(), requests("2026-11-01 10:00", "old", old))}, measuredConfig(), "prod")
		noted := slices.ContainsFunc(Notes(report.Months), func(note string) bool { return note[:10] == "Some usage" })
		same(t, "fixed, noted and charged", [3]bool{wantFixed, wantFixed, wantFixed},
			[3]bool{report.Months[0].Pools.Method == model.FixedMethod, noted, costs(report)["old"] == 2500})
	}
}

func TestOneBillOverSeveralClustersHasOneSetOfPools(t *testing.T) {
	busier := halfForTheScheduler(model.Hour)
	busier[model.Scheduler], busier[model.APIServer] = model.ComponentCPU{Cores: 6, Covered: model.Hour}, model.ComponentCPU{Cores: 1, Covered: model.Hour}
	source := scraped{
		memory{"prod": lightAndHeavy(), "lab": lightAndHeavy()},
		map[string]map[model.Component]model.ComponentCPU{"prod": halfForTheScheduler(model.Hour), "lab": busier},
	}
	config := measuredConfig()
	same(t, "the mean of 42.4 and 63.5 for the scheduler, against 31.8", model.Money(2*2188), costs(splitOver(t, source, config, "lab", "prod"))["batch"])
	config.Clusters["lab"] = model.Cluster{Weights: model.PerDriver{model.SchedulingsDriver: number("1000")}}
	same(t, "the fixed 10 against 25", model.Money(2000), costs(splitOver(t, source, config, "lab", "prod"))["batch"])
}
