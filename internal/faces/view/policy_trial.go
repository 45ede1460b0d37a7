package view

import (
	"io"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

type policyEffectJSON struct {
	Requests          int64   `json:"requests"`
	Unlogged          int64   `json:"unlogged_requests"`
	Bytes             int64   `json:"audit_bytes"`
	SavedBytes        int64   `json:"saved_bytes"`
	MonthlySavedBytes int64   `json:"monthly_saved_bytes"`
	Saving            string  `json:"saving"`
	Moved             string  `json:"unlogged_cost"`
	MovedShare        float64 `json:"unlogged_share"`
}

// PolicyTrialJSON writes what an audit policy would change.
func PolicyTrialJSON(w io.Writer, trial *model.PolicyTrial) error {
	type rowJSON struct {
		Caller string   `json:"caller"`
		Teams  []string `json:"teams"`
		policyEffectJSON
	}
	money := trial.Currency.Format
	effect := func(e model.PolicyEffect) policyEffectJSON {
		return policyEffectJSON{e.Requests, e.Unlogged, e.Bytes, e.SavedBytes, e.MonthlySavedBytes, money(e.Saving), money(e.Moved), sixPlaces(e.MovedShare)}
	}
	return writeJSON(w, struct {
		Rows       []rowJSON        `json:"rows"`
		Total      policyEffectJSON `json:"total"`
		Cluster    string           `json:"cluster"`
		From       time.Time        `json:"from"`
		To         time.Time        `json:"to"`
		Currency   string           `json:"currency"`
		Priced     bool             `json:"priced"`
		LogsPriced bool             `json:"logs_priced"`
		Unsized    int64            `json:"requests_without_length"`
		Richer     int64            `json:"requests_logged_more"`
	}{
		listOf(trial.Rows, func(r model.CallerEffect) rowJSON {
			return rowJSON{r.Caller, append([]string{}, r.Teams...), effect(r.PolicyEffect)}
		}),
		effect(trial.Total), trial.Cluster, trial.Window.From.Time(), trial.Window.To.Time(),
		trial.Currency.Code(), trial.Priced, trial.LogsPriced, trial.Unsized, trial.Richer,
	})
}
