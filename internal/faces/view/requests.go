package view

import (
	"encoding/json"
	"io"
	"strconv"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Request is one request, with its part of the usage of its kind in its hour.
type Request struct {
	Cluster string
	model.Request
	Bytes, CPUMicros int64
	Share, Cost      float64
}

type requestJSON struct {
	Cluster       string      `json:"cluster"`
	ID            string      `json:"audit_id"`
	Received      time.Time   `json:"received_at"`
	Ended         time.Time   `json:"ended_at"`
	User          string      `json:"user"`
	Groups        []string    `json:"groups"`
	Impersonated  string      `json:"impersonated_user"`
	UserAgent     string      `json:"user_agent"`
	Verb          string      `json:"verb"`
	Resource      string      `json:"resource"`
	Path          string      `json:"path"`
	Namespace     string      `json:"target_namespace"`
	Name          string      `json:"name"`
	LabelSelector string      `json:"label_selector"`
	FieldSelector string      `json:"field_selector"`
	Limit         uint32      `json:"limit"`
	Code          uint16      `json:"code"`
	Bytes         int64       `json:"mean_response_bytes"`
	CPUSeconds    json.Number `json:"mean_cpu_seconds"`
	Share         float64     `json:"share"`
	Cost          string      `json:"cost"`
}

// RequestsJSON lists requests. A cost is far below a cent, and so is not rounded to one.
func RequestsJSON(w io.Writer, requests []Request) error {
	return writeRows(w, listOf(requests, func(r Request) requestJSON {
		return requestJSON{
			r.Cluster, r.ID.String(), r.Received.Time(), r.Ended.Time(), r.Caller.User, append([]string{}, r.Caller.Groups...), r.Caller.Impersonated, r.Caller.UserAgent,
			r.Call.Verb, r.Call.ResourceName(), r.Call.Path, r.Namespace, r.Name, r.LabelSelector, r.FieldSelector, r.Call.Limit, r.Code,
			r.Bytes, cpuSeconds(r.CPUMicros), sixPlaces(r.Share), strconv.FormatFloat(r.Cost, 'f', 12, 64),
		}
	}))
}
