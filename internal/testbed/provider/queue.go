package provider

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Queue is a Pub/Sub subscription. It gives the newest messages first, and every seventh twice.
type Queue struct {
	now      func() time.Time
	mutex    sync.Mutex
	messages []queued
}

type queued struct {
	Data         []byte    `json:"data"`
	ID           string    `json:"messageId"`
	Published    time.Time `json:"publishTime"`
	leased, done bool
}

// Publish adds a message.
func (q *Queue) Publish(data string) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	m := queued{Data: []byte(data), ID: strconv.Itoa(len(q.messages)), Published: q.now().Add(-time.Millisecond)}
	if q.messages = append(q.messages, m); len(q.messages)%7 == 0 {
		q.messages = append(q.messages, m)
	}
}

// Lapse ends all leases, as their deadlines would, and counts the messages that are not acknowledged.
func (q *Queue) Lapse() (waiting int) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for i := range q.messages {
		if q.messages[i].leased = false; !q.messages[i].done {
			waiting++
		}
	}
	return waiting
}

func (q *Queue) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const atOnce = 20
	type delivery struct {
		AckID   string `json:"ackId"`
		Message queued `json:"message"`
	}
	var (
		question struct{ AckIDs []string }
		answer   struct {
			Received []delivery `json:"receivedMessages,omitempty"`
		}
	)
	_ = json.NewDecoder(r.Body).Decode(&question)
	q.mutex.Lock()
	defer q.mutex.Unlock()
	switch strings.TrimPrefix(r.URL.Path, "/v1/"+Subscription+":") {
	case "pull":
		for i, m := range slices.Backward(q.messages) {
			if !m.leased && !m.done && len(answer.Received) < atOnce {
				answer.Received, q.messages[i].leased = append(answer.Received, delivery{strconv.Itoa(i), m}), true
			}
		}
	case "acknowledge":
		for _, id := range question.AckIDs {
			i, _ := strconv.Atoi(id)
			q.messages[i].done = true
		}
	case "modifyAckDeadline":
	default:
		w.WriteHeader(http.StatusNotFound)
	}
	_ = json.NewEncoder(w).Encode(answer)
}
