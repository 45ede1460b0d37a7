package sizes

import (
	"math"
	"testing"

	"github.com/kubetoll/kubetoll/attribute/internal/census"
	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/attribute/internal/meter"
	"github.com/kubetoll/kubetoll/internal/model"
)

func TestWindowsWidenWhenFullAndStillMeetTheTotals(t *testing.T) {
	const start, windows, shapeCount, size = 1796040000 * model.Second, 240, 7000, 5000
	slot := model.Interval{From: start, To: start + model.Hour}
	var scrapes []model.Scrape
	for w := range int64(windows + 1) {
		scrapes = append(scrapes, model.Scrape{
			Component: model.APIServer, At: start + model.Micros(w)*15*model.Second, ProcessStart: start - model.Day,
			Cells: []model.CellTotals{{
				Cell:     model.Cell{Verb: "GET", Resource: "pods", Scope: "resource"},
				Requests: w * shapeCount, Responses: w * shapeCount, Bytes: w * shapeCount * size,
			}},
		})
	}
	responses, op := NewResponses(slot, meter.New(slot, scrapes)), kube.OperationOf(&model.Call{Verb: "get", Resource: "pods"})
	stock := census.NewTally(slot, &model.Texts{}).Resource(kube.Pods).Stocks[0]
	for range shapeCount {
		responses.NewShape(Query{Op: &op, Stock: stock, Client: &kube.Client{}})
	}
	for w := range windows {
		for _, shape := range responses.shapes.All() {
			responses.Record(shape, &Response{Quarter: w / 60, Ended: scrapes[w].At + model.Second, Measured: -1})
		}
	}
	if responses.shift == 0 || responses.samples > maxSamples {
		t.Fatalf("%d samples are kept, with a shift of %d", responses.samples, responses.shift)
	}
	var calibrated Amount
	responses.Estimate(Knowledge{Census: census.New()})
	for _, shape := range responses.shapes.All() {
		for quarter := range 4 {
			q := shape.In(quarter)
			calibrated = Amount{calibrated.Requests + q.Calibrated.Requests, calibrated.Bytes + q.Calibrated.Bytes}
		}
	}
	if calibrated.Requests < 0.95*windows*shapeCount || math.Abs(float64(calibrated.Bytes)/float64(calibrated.Requests)-size) > 1 {
		t.Errorf("calibrated %+v of %d requests of %d bytes", calibrated, windows*shapeCount, size)
	}
}
