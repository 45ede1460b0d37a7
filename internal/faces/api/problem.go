package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/model"
)

const problemType = "application/problem+json"

// problem is an error as RFC 9457 has it.
type problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	// retryAfter is in seconds.
	retryAfter int
}

func (p problem) Error() string { return p.Detail }

func problemf(status int, format string, args ...any) problem {
	return problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

// problemMeanings are the failures that the document lists for every route.
func problemMeanings() map[int]string {
	return map[int]string{
		http.StatusBadRequest:          "A parameter is wrong, unknown or missing.",
		http.StatusUnauthorized:        "The token is missing, unknown, expired or revoked.",
		http.StatusForbidden:           "That is about another team, or about whole clusters.",
		http.StatusNotFound:            "There is nothing of that name, or in that period.",
		http.StatusConflict:            "The answer has changed since its first page.",
		http.StatusRequestURITooLong:   "The address is too long.",
		http.StatusUnprocessableEntity: "The answer would be too large, or would mix currencies.",
		http.StatusTooManyRequests:     "Too many requests: wait as long as Retry-After says.",
		http.StatusServiceUnavailable:  "The store or the sign-on provider failed, or the answer took too long.",
	}
}

// problemOf hides the cause of an unforeseen error, which could name another team's callers.
func problemOf(err error) (_ problem, foreseen bool) {
	if known, ok := errors.AsType[problem](err); ok {
		return known, true
	}
	var status int
	switch refusal, refused := errors.AsType[access.Refused](err); {
	case refused && !refusal.Known:
		status = http.StatusUnauthorized
	case refused, errors.As(err, new(access.Forbidden)):
		status = http.StatusForbidden
	case errors.As(err, new(model.Mistake)):
		status = http.StatusBadRequest
	case errors.As(err, new(model.Absent)):
		status = http.StatusNotFound
	case errors.As(err, new(model.Unanswerable)):
		status = http.StatusUnprocessableEntity
	case errors.Is(err, context.DeadlineExceeded):
		return problemf(http.StatusServiceUnavailable, "That took more than %s. Ask for a shorter period, or for one cluster.", access.QueryTimeout), false
	default:
		return problemf(http.StatusServiceUnavailable, "That could not be answered. Try again in a moment; kubetoll's log has the cause."), false
	}
	return problemf(status, "%s", withoutDashes(err.Error())), true
}

func (a *api) fail(w http.ResponseWriter, r *http.Request, err error) {
	p, foreseen := problemOf(err)
	if !foreseen && !errors.Is(err, context.Canceled) {
		a.Log.Error("an API call failed", "path", r.URL.Path, "error", err)
	}
	switch header := w.Header(); p.Status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", `Bearer realm="kubetoll"`)
	case http.StatusMethodNotAllowed:
		header.Set("Allow", "GET, HEAD")
	case http.StatusTooManyRequests:
		header.Set("Retry-After", strconv.Itoa(p.retryAfter))
	}
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p)
}
