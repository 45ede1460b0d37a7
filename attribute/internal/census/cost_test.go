package census

import (
	"fmt"
	"testing"

	"github.com/kubetoll/kubetoll/attribute/internal/codec"
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/internal/model"
)

// largeHour is of 150,000 pods in 1,000 namespaces. Each is named in it, and a tenth are replaced.
func largeHour(hour int) (model.Interval, codec.Reader) {
	const pods, replaced = 150_000, 15_000
	slot := model.Interval{From: midnight + model.Micros(hour)*model.Hour, To: midnight + model.Micros(hour+1)*model.Hour}
	tally := NewTally(slot, &model.Texts{})
	resource := tally.Resource(kube.Pods)
	for i := range pods + replaced {
		pod := hour*replaced + i
		namespace := fmt.Sprint("team-", pod%1000)
		stock := tally.Stock(resource, namespace, tally.StockKey(resource, namespace))
		touch := Touch{At: slot.From + model.Micros(i%replaced)*model.Hour/replaced, Name: fmt.Sprint("pod-", pod), Effect: kube.Change}
		if i < replaced {
			touch.Effect = kube.Remove
		} else if i >= pods {
			tally.Record(stock, Touch{At: touch.At, Effect: kube.Put, Creates: true, By: replicaSets})
		}
		tally.Record(stock, touch)
	}
	return slot, stored(tally.Report(nil, nil).Write)
}

// BenchmarkALargeClustersDay is the most that a run of an hour or of a day spends on the census.
func BenchmarkALargeClustersDay(b *testing.B) {
	var (
		slots   [48]model.Interval
		reports [48]codec.Reader
	)
	for hour := range slots {
		slots[hour], reports[hour] = largeHour(hour)
	}
	follow := func(c *Census, from, to int) *Census {
		for hour := from; hour < to; hour++ {
			report := ReadReport(slots[hour], reports[hour])
			c.Open(report)
			c.Close(report)
		}
		return c
	}
	first := follow(New(), 0, 24)
	first.EndDay()
	counts, rolls := stored(first.Write), stored(first.WriteRolls)
	var second *Census
	for b.Loop() {
		second = Read(new(counts))
		second.ReadRolls(rolls)
		follow(second, 24, 48).EndDay()
		b.ReportMetric(float64(len(stored(second.WriteRolls).Data))/1e6, "MB/closing")
	}
	b.ReportMetric(float64(len(reports[47].Data))/1e6, "MB/summary")
	b.ReportMetric(second.Population(kube.Pods).Total(), "pods")
}
