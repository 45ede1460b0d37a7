package view

import (
	"encoding/json"
	"io"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// HealthJSON writes a control plane's score, objectives and breaches.
func HealthJSON(w io.Writer, health *model.Health) error { return writeJSON(w, health) }

// FleetHealthJSON writes each cluster's score.
func FleetHealthJSON(w io.Writer, fleet *model.FleetHealth) error { return writeJSON(w, fleet) }

// SizeJSON writes the recommended resources, and each team's part.
func SizeJSON(w io.Writer, size *model.Size) error { return writeJSON(w, size) }

// ChecksJSON writes doctor's answers.
func ChecksJSON(w io.Writer, checks []model.Check) error { return writeRows(w, checks) }

type rejectRow struct {
	Time    time.Time       `json:"time"`
	Cluster string          `json:"cluster"`
	Place   string          `json:"place"`
	Reason  string          `json:"reason"`
	Expired bool            `json:"expired"`
	Event   json.RawMessage `json:"event,omitempty"`
}

// RejectsJSON lists input that could not be read.
func RejectsJSON(w io.Writer, rejects []model.StoredReject) error {
	return writeRows(w, listOf(rejects, func(reject model.StoredReject) rejectRow {
		row := rejectRow{reject.At.Time(), reject.Cluster, reject.Place, reject.Reason, reject.Expired, nil}
		if event := json.RawMessage(reject.Event); json.Valid(event) {
			row.Event = event
		}
		return row
	}))
}

// Token describes a token, without its hash.
type Token struct {
	ID      string    `json:"id"`
	Role    string    `json:"role"`
	Name    string    `json:"name"`
	Teams   []string  `json:"teams,omitempty"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
}

// TokensJSON lists tokens.
func TokensJSON(w io.Writer, tokens []Token) error { return writeRows(w, append([]Token{}, tokens...)) }
