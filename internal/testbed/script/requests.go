// Package script makes up requests for tests.
package script

import (
	"strconv"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Instant reads a UTC time such as 2025-01-14 09:00.
func Instant(text string) model.Micros {
	at, err := time.Parse("2006-01-02 15:04", text)
	if err != nil {
		panic(err)
	}
	return model.MicrosOf(at)
}

// CallsBy are lists by a namespace's service account of the pods in "web", a second apart.
func CallsBy(namespace, start string, count int) []model.Request {
	requests := SteadyRequests(Instant(start), count, model.Second)
	for i := range requests {
		requests[i].Caller = &model.Caller{User: "system:serviceaccount:" + namespace + ":agent"}
	}
	return requests
}

// SteadyRequests are lists of the pods in "web" by the agent of "ops".
func SteadyRequests(start model.Micros, count int, every model.Micros) []model.Request {
	caller := &model.Caller{User: "system:serviceaccount:ops:agent"}
	call := &model.Call{Verb: "list", Version: "v1", Resource: "pods"}
	requests := make([]model.Request, count)
	for i := range requests {
		at := start + model.Micros(i)*every
		requests[i] = model.Request{
			ID: model.ParseAuditID([]byte(strconv.Itoa(i))), Received: at, Ended: at,
			Caller: caller, Call: call, Namespace: "web", Code: 200, Stage: model.ResponseComplete,
		}
	}
	return requests
}
