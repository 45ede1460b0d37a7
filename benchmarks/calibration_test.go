package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/kubetoll/kubetoll/attribute"
	"github.com/kubetoll/kubetoll/internal/model"
)

// BenchmarkCalibration attributes an hour in which every caller lists pods with its own selector,
// about four times a minute, so that all the shapes share one metric cell.
func BenchmarkCalibration(b *testing.B) {
	for _, shapes := range []int{50, 500, 5000} {
		b.Run(fmt.Sprint("shapes=", shapes), func(b *testing.B) {
			in, requests, truth := oneCrowdedCell(shapes)
			b.ReportAllocs()
			var usage []model.Usage
			for b.Loop() {
				run := attribute.NewRun(in)
				for i := range requests {
					run.Add(&requests[i])
				}
				usage, _ = run.Finish()
			}
			var all, calibrated, wrong float64
			for _, row := range usage {
				truth[row.User] -= float64(row.Bytes)
				all += float64(row.Bytes)
				if row.Evidence == model.Calibrated {
					calibrated += float64(row.Bytes)
				}
			}
			for _, missing := range truth {
				wrong += math.Abs(missing) / 2
			}
			if calibrated < 0.99*all {
				b.Errorf("only %.0f of %.0f bytes are calibrated", calibrated, all)
			}
			b.ReportMetric(float64(len(requests)), "requests")
			b.ReportMetric(100*wrong/all, "%misplaced")
		})
	}
}

// oneCrowdedCell gives sizes that nothing but the metric's totals hints at: there are no timings, bodies or buckets.
func oneCrowdedCell(shapes int) (in attribute.Input, requests []model.Request, truth map[string]float64) {
	const start, interval = 1796040000 * model.Second, 15 * model.Second
	random := rand.New(rand.NewPCG(1, 1))
	call := &model.Call{Verb: "list", Version: "v1", Resource: "pods"}
	kinds, sizes := make([]model.Request, shapes), make([]int64, shapes)
	for i := range kinds {
		namespace := fmt.Sprint("team-", i%2000)
		kinds[i] = model.Request{
			Caller: &model.Caller{User: fmt.Sprintf("system:serviceaccount:%s:app-%d", namespace, i), UserAgent: "curl/8.5.0"},
			Call:   call, Namespace: namespace, LabelSelector: fmt.Sprint("app=app-", i), Code: 200, Stage: model.ResponseComplete,
		}
		sizes[i] = int64(20_000 * math.Exp(random.NormFloat64()))
	}
	in.Slot, truth = model.Interval{From: start, To: start + model.Hour}, map[string]float64{}
	totals := model.CellTotals{Cell: model.Cell{Verb: "LIST", Resource: "pods", Scope: "namespace"}}
	for at := in.Slot.From; ; at += interval {
		in.Scrapes = append(in.Scrapes, model.Scrape{
			Component: model.APIServer, At: at, ProcessStart: start - model.Day, Cells: []model.CellTotals{totals},
		})
		if at == in.Slot.To {
			return in, requests, truth
		}
		for n := range shapes {
			i := random.IntN(shapes)
			request := kinds[i]
			request.Received = at + interval*model.Micros(n)/model.Micros(shapes)
			request.Ended = request.Received
			requests = append(requests, request)
			totals.Requests, totals.Responses, totals.Bytes = totals.Requests+1, totals.Responses+1, totals.Bytes+sizes[i]
			truth[request.Caller.User] += float64(sizes[i])
		}
	}
}
