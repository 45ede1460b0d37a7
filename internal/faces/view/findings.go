package view

import (
	"io"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

type findingsJSON struct {
	Rows     []findingJSON `json:"rows"`
	Currency string        `json:"currency"`
	Windows  []windowJSON  `json:"windows"`
	Muted    []findingJSON `json:"muted"`
}

type windowJSON struct {
	Cluster string    `json:"cluster"`
	From    time.Time `json:"from"`
	To      time.Time `json:"to"`
}

type findingJSON struct {
	Kind          model.FindingKind `json:"kind"`
	Title         string            `json:"title"`
	Cluster       string            `json:"cluster"`
	Caller        string            `json:"caller"`
	User          string            `json:"user"`
	Impersonated  string            `json:"impersonated_user"`
	Component     string            `json:"component"`
	Client        string            `json:"client"`
	Namespace     string            `json:"namespace"`
	Teams         []string          `json:"teams"`
	Verb          string            `json:"verb"`
	Resource      string            `json:"resource"`
	Requests      int64             `json:"requests"`
	Lists         int64             `json:"lists"`
	ResponseBytes int64             `json:"response_bytes"`
	Priced        bool              `json:"priced"`
	Currency      string            `json:"currency"`
	Cost          string            `json:"cost"`
	Saving        string            `json:"saving"`
	Share         float64           `json:"share"`
	SavingShare   float64           `json:"saving_share"`
	Evidence      string            `json:"evidence"`
	Fix           string            `json:"fix"`
	ID            string            `json:"id"`
	FirstSeen     time.Time         `json:"first_seen"`
	LastSeen      time.Time         `json:"last_seen"`
	LogBytes      int64             `json:"log_bytes"`
	LogSaving     string            `json:"log_saving"`
	MuteReason    string            `json:"mute_reason,omitempty"`
}

func findingOf(f model.Finding) findingJSON {
	return findingJSON{
		Kind: f.Kind, Title: f.Title, Cluster: f.Cluster, Caller: f.Caller, User: f.LoggedUser, Impersonated: f.LoggedImpersonated,
		Component: f.Component, Client: f.Client,
		Namespace: f.Namespace, Teams: append([]string{}, f.Teams...), Verb: f.Verb, Resource: f.Resource,
		Requests: f.Requests, Lists: f.Lists, ResponseBytes: f.Bytes, Priced: f.Priced,
		Currency: f.Currency.Code(), Cost: f.Currency.Format(f.Cost), Saving: f.Currency.Format(f.Saving),
		LogBytes: f.LogBytes, LogSaving: f.Currency.Format(f.LogSaving),
		Share: sixPlaces(f.Share), SavingShare: sixPlaces(f.SavingShare),
		Evidence: f.Evidence, Fix: f.Fix, ID: f.ID(), FirstSeen: f.FirstSeen.Time(), LastSeen: f.LastSeen.Time(), MuteReason: f.Muted,
	}
}

// FindingHistoryJSON writes the findings on record. A fixed one ended when it was last seen.
func FindingHistoryJSON(w io.Writer, history *model.FindingHistory) error {
	type recordJSON struct {
		findingJSON
		Fixed bool `json:"fixed"`
	}
	return writeRows(w, listOf(history.Rows, func(r model.FindingRecord) recordJSON {
		return recordJSON{findingOf(r.Finding), r.Fixed}
	}))
}

// FindingsJSON writes every finding, and the time that was looked at.
func FindingsJSON(w io.Writer, found *model.Findings) error {
	out := findingsJSON{Currency: found.Currency.Code(), Windows: []windowJSON{}}
	for _, window := range found.Windows {
		out.Windows = append(out.Windows, windowJSON{window.Cluster, window.From.Time(), window.To.Time()})
	}
	out.Rows, out.Muted = listOf(found.Rows, findingOf), listOf(found.Muted, findingOf)
	return writeJSON(w, out)
}
