package webhook

import (
	"encoding/json"
	"net/http"
	"strconv"
	"time"
)

const (
	firehoseIDHeader = "X-Amz-Firehose-Request-Id"
	// From 3 s up, an apiserver's resends last as long as they can.
	retryAfterSeconds = "3"
)

// answer is the reply to a post.
type answer struct {
	status   int
	Requests int    `json:"requests"`
	Rejected int    `json:"rejected"`
	Error    string `json:"error,omitempty"`
}

// firehoseAnswer is the only reply that Firehose understands.
type firehoseAnswer struct {
	RequestID    string `json:"requestId"`
	Timestamp    int64  `json:"timestamp"`
	ErrorMessage string `json:"errorMessage,omitempty"`
}

func isFirehose(r *http.Request) bool { return r.Header.Get(firehoseIDHeader) != "" }

func (a answer) send(w http.ResponseWriter, r *http.Request) {
	var reply any = a
	if isFirehose(r) {
		reply = firehoseAnswer{r.Header.Get(firehoseIDHeader), time.Now().UnixMilli(), a.Error}
	}
	body, _ := json.Marshal(reply) // strings and numbers cannot fail
	header := w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("Content-Length", strconv.Itoa(len(body)))
	switch a.status {
	case http.StatusServiceUnavailable, http.StatusRequestTimeout:
		header.Set("Retry-After", retryAfterSeconds)
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", `Bearer realm="kubetoll"`)
	}
	w.WriteHeader(a.status)
	_, _ = w.Write(body) // a sender that misses its answer sends again
}
