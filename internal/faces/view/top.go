package view

import (
	"io"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/advise"
)

type topJSON struct {
	Rows        []topRowJSON   `json:"rows"`
	From        time.Time      `json:"from,omitzero"`
	To          time.Time      `json:"to,omitzero"`
	StepSeconds int64          `json:"step_seconds"`
	Live        bool           `json:"live"`
	By          model.TopOrder `json:"by"`
	Callers     int            `json:"callers"`
	Total       loadJSON       `json:"total"`
}

type loadJSON struct {
	CPUSeconds    float64   `json:"cpu_seconds"`
	Requests      int64     `json:"requests"`
	ResponseBytes int64     `json:"response_bytes"`
	Throttled     int64     `json:"throttled"`
	Trend         trendJSON `json:"trend"`
}

type trendJSON struct {
	CPUSeconds    []float64 `json:"cpu_seconds"`
	Requests      []int64   `json:"requests"`
	ResponseBytes []int64   `json:"response_bytes"`
	Throttled     []int64   `json:"throttled"`
}

type topRowJSON struct {
	Cluster   string             `json:"cluster"`
	Caller    string             `json:"caller"`
	User      string             `json:"user"`
	Component string             `json:"component"`
	Teams     []string           `json:"teams"`
	Heaviest  string             `json:"heaviest"`
	Role      model.ThrottleRole `json:"role,omitempty"`
	CPUShare  float64            `json:"cpu_share"`
	loadJSON
}

func loadOf(load model.Load, trend []model.Load) loadJSON {
	seconds := func(l model.Load) float64 { return float64(l.CPUMicros) / 1e6 }
	counts := func(order model.TopOrder) []int64 {
		return listOf(trend, func(l model.Load) int64 { return l.Of(order) })
	}
	return loadJSON{seconds(load), load.Requests, load.Bytes, load.Throttled,
		trendJSON{listOf(trend, seconds), counts(model.ByRequests), counts(model.ByBytes), counts(model.ByThrottled)}}
}

// TopJSON writes the callers of a period, each with its trend.
func TopJSON(w io.Writer, top *model.Top) error {
	out := topJSON{StepSeconds: int64(top.Step / model.Second), Live: top.Live, By: top.By, Callers: top.Callers, Total: loadOf(top.Total, top.Trend)}
	if top.Period.To != 0 {
		out.From, out.To = top.Period.From.Time(), top.Period.To.Time()
	}
	out.Rows = listOf(top.Rows, func(r model.TopRow) topRowJSON {
		return topRowJSON{r.Cluster, r.User, r.Acting, r.Component, append([]string{}, r.Teams...), r.Heaviest.Title(), r.Role, sixPlaces(r.CPUShare), loadOf(r.Load, r.Trend)}
	})
	return writeJSON(w, out)
}

// TopFlowControl writes a FlowSchema for the heaviest call of each cause of throttling or, with none, of the first caller.
func TopFlowControl(w io.Writer, top *model.Top) error {
	return FlowControl(w, &model.Findings{Rows: advise.ToContain(top)})
}
