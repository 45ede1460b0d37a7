package model

import (
	"testing"

	"github.com/shopspring/decimal"
)

func TestTheMethodIsTheOneThatTeamsAreUsedToUnlessOneIsChosen(t *testing.T) {
	t.Parallel()
	some := PerDriver{BytesDriver: decimal.NewFromInt(1)}
	with := func(name string, settings Cluster) Config {
		return Config{Clusters: map[string]Cluster{name: settings}}
	}
	closed := func(cluster string, config Config) Statement {
		return Statement{Cluster: cluster, Basis: Basis{Config: config}}
	}
	old, measured := Config{}, Config{Method: MeasuredMethod}
	ownWeights := with("prod", Cluster{Weights: some})
	ownWeights.Method = MeasuredMethod
	for name, c := range map[string]struct {
		config Config
		closed []Statement
		want   Method
	}{
		"a new store":                      {want: MeasuredMethod},
		"weights":                          {Config{Weights: some}, []Statement{closed("prod", measured)}, FixedMethod},
		"its own weights":                  {ownWeights, nil, FixedMethod},
		"another cluster's weights":        {with("lab", Cluster{Weights: some}), []Statement{closed("lab", with("lab", Cluster{Weights: some}))}, MeasuredMethod},
		"another cluster's rates":          {with("lab", Cluster{Rates: some}), nil, FixedMethod},
		"rates added after a close":        {with("lab", Cluster{Rates: some}), []Statement{closed("prod", measured)}, MeasuredMethod},
		"closed by an older release":       {old, []Statement{closed("prod", old)}, FixedMethod},
		"kept since":                       {old, []Statement{closed("prod", old), closed("prod", Config{Method: FixedMethod})}, FixedMethod},
		"a new cluster in such a store":    {old, []Statement{closed("lab", old)}, FixedMethod},
		"switched":                         {measured, []Statement{closed("prod", old)}, MeasuredMethod},
		"switched, and the key taken away": {old, []Statement{closed("lab", old), closed("prod", old), closed("prod", measured)}, MeasuredMethod},
		"switched back":                    {Config{Method: FixedMethod}, []Statement{closed("prod", measured)}, FixedMethod},
	} {
		if got := c.config.MethodFor("prod", c.closed); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestMeasuredPoolsFollowTheScrapedComponents(t *testing.T) {
	t.Parallel()
	const usual = "api_cpu 74.3, reconciles 13.1, api_bytes 5, etcd_storage 5, schedulings 2.6"
	for name, c := range map[string]struct {
		cores map[Component]float64
		want  string
	}{
		"none":              {nil, usual},
		"one":               {map[Component]float64{Scheduler: 9}, usual},
		"one pool's":        {map[Component]float64{APIServer: 9, Etcd: 1}, usual},
		"a stalled counter": {map[Component]float64{APIServer: 2, Scheduler: 0}, usual},
		"all":               {map[Component]float64{APIServer: 3, Etcd: 1, Scheduler: 4, ControllerManager: 2}, "schedulings 36, api_cpu 36, reconciles 18, api_bytes 5, etcd_storage 5"},
		"two of four":       {map[Component]float64{APIServer: 2, ControllerManager: 1}, "api_cpu 64, reconciles 23.4, api_bytes 5, etcd_storage 5, schedulings 2.6"},
	} {
		if got := MeasuredPools(c.cores).WeightsText(); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
