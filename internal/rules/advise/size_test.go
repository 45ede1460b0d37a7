package advise

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/kubetoll/kubetoll/internal/model"
)

func sizeSummary(size model.Size, of func(model.Allowance) *model.Measure) (summary []string) {
	for _, component := range size.Components {
		summary = append(summary, fmt.Sprint(component.Component, " ", of(component.CPU), " ", of(component.Memory)))
		if component.IOPS != nil {
			summary = append(summary, fmt.Sprint("iops ", of(*component.IOPS)))
		}
	}
	return summary
}

func recommendedOf(a model.Allowance) *model.Measure { return &a.Recommended }

func TestASmallClusterGetsTheFloors(t *testing.T) {
	size := Size(SizeEvidence{}, model.SizePlan{Planned: map[model.SizeInput]float64{model.Pods: 500, model.Nodes: 50}})
	want := []string{"apiserver 1 2Gi", "scheduler 0.5 1Gi", "controller-manager 0.5 1.5Gi", "etcd 1 4Gi", "iops 150"}
	if diff := cmp.Diff(want, sizeSummary(size, recommendedOf)); diff != "" {
		t.Error(diff)
	}
}

func TestALargeClusterGetsTheFormulasWithHeadroom(t *testing.T) {
	size := Size(SizeEvidence{}, model.SizePlan{Planned: map[model.SizeInput]float64{
		model.Nodes: 200, model.Pods: 2000, model.Services: 1000, model.ConfigMaps: 12360, model.Deployments: 1000, model.StatefulSets: 200,
		model.DaemonSets: 40, model.Jobs: 9000, model.DataSize: 6 * gibi, model.RequestRate: 19000, model.SchedulingRate: 100, model.WriteRate: 290,
	}})
	minimums := []string{"apiserver 2 8Gi", "scheduler 0.1 656Mi", "controller-manager 5.26 2.5Gi", "etcd <nil> 10Gi", "iops 3,000"}
	recommended := []string{"apiserver 3 12Gi", "scheduler 1 2Gi", "controller-manager 7.9 3.75Gi", "etcd 2 15Gi", "iops 4,500"}
	got := slices.Concat(sizeSummary(size, func(a model.Allowance) *model.Measure { return a.Minimum }), sizeSummary(size, recommendedOf))
	if diff := cmp.Diff(slices.Concat(minimums, recommended), got); diff != "" {
		t.Error(diff)
	}
}

func TestAPlanChangesAnObservedClusterAndItsTotal(t *testing.T) {
	evidence := SizeEvidence{Figures: slices.Concat(
		CountFigures(map[string]int64{"pods": 100, "nodes": 0, "secrets": 900}, model.FromMetrics),
		CountFigures(map[string]int64{"nodes": 12}, model.FromAuditLog))}
	got := map[model.SizeInput]string{}
	for _, figure := range Size(evidence, model.SizePlan{Planned: map[model.SizeInput]float64{model.Pods: 400}}).Inputs {
		if figure.Source != model.FromNowhere {
			got[figure.Input] = fmt.Sprint(figure.Amount, " ", figure.Source)
		}
	}
	want := map[model.SizeInput]string{model.Pods: "400 planned", model.Nodes: "12 audit log", model.AllObjects: "1,300 sum of the counts"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestTeamsPartsAddUpAndNothingIsUnderItsMinimum(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		planned := rapid.MapOf(rapid.SampledFrom(model.SizeInputs()), rapid.Float64Range(0, 1e7)).Draw(t, "planned")
		quantity, teams := rapid.Int64Range(0, 3), map[string]model.Quantities{}
		for team := range rapid.IntRange(1, 4).Draw(t, "teams") {
			teams[fmt.Sprint(team)] = model.Quantities{
				Requests: 1 + quantity.Draw(t, "requests"), Writes: quantity.Draw(t, "writes"), ByteHours: quantity.Draw(t, "storage"),
			}
		}
		size := Size(SizeEvidence{ByTeam: teams}, model.SizePlan{Planned: planned})
		var cpu, memory float64
		for _, component := range size.Components {
			cpu, memory = cpu+component.CPU.Recommended.Value, memory+component.Memory.Recommended.Value
			if m := component.Memory; m.Recommended.Value < max(1.499*m.Minimum.Value, m.Floor.Value) {
				t.Fatalf("%s gets %s", component.Component, m.Recommended)
			}
		}
		for _, team := range size.Teams {
			cpu, memory = cpu-team.CPU.Value, memory-team.Memory.Value
		}
		if math.Abs(cpu) > 1e-6 || math.Abs(memory) > 1 {
			t.Fatalf("%g cores and %g bytes belong to no team", cpu, memory)
		}
	})
}

func TestPeaksAndSignsOfAnUndersizedComponent(t *testing.T) {
	var settings model.HealthSettings
	calm, period := simulate(10*model.Minute, model.Components(), undisturbed)
	for component, signs := range calm.SizeEvidence(&settings, period).Undersized {
		if len(signs) > 0 {
			t.Errorf("a calm %s: %q", component, signs)
		}
	}
	strained, period := simulate(10*model.Minute, model.Components(), func(elapsed model.Micros, s *simulated) {
		*s.reading(model.CPUSeconds, "") += 30
		switch s.Component {
		case model.APIServer:
			s.observe(model.APILatency, 5, 1500)
			if elapsed == 2*model.Minute {
				*s.reading(model.APIRequests, "") += 60000
			}
		case model.Etcd:
			s.observe(model.WALFsyncLatency, 0.05, 100)
		case model.Scheduler:
			s.observe(model.SchedulingLatency, 0.2, 10)
		case model.ControllerManager:
			*s.reading(model.QueueDepth, "job")++
			*s.reading(model.QueueDepth, "steady") = 40
		}
	})
	evidence := strained.SizeEvidence(&settings, period)
	if diff := cmp.Diff(map[model.Component][]string{
		model.APIServer: {"request p99 9.82 s, over 1 s"}, model.Etcd: {"WAL fsync p99 98.2 ms, over 10 ms"},
		model.Scheduler: {"mean scheduling time 200 ms, over 100 ms"}, model.ControllerManager: {"the job queue grew from 21 to 41"},
	}, evidence.Undersized); diff != "" {
		t.Error(diff)
	}
	peak := model.SizeFigure{Input: model.RequestRate, Amount: model.Measure{Value: 1100, Unit: model.InPerSecond}, Source: model.FromMetrics}
	if !slices.Contains(evidence.Figures, peak) || evidence.PeakUse[model.Etcd].Cores != 2 {
		t.Errorf("got %+v", evidence)
	}
}
