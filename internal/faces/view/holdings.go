package view

import (
	"io"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Holdings says what there is to ask about.
type Holdings struct {
	Clusters []string      `json:"clusters"`
	Months   []model.Month `json:"months"`
	Currency string        `json:"currency"`
	Timezone string        `json:"timezone"`
}

// HoldingsJSON writes the clusters and months that have requests.
func HoldingsJSON(w io.Writer, held Holdings) error {
	held.Clusters, held.Months = append([]string{}, held.Clusters...), append([]model.Month{}, held.Months...)
	return writeJSON(w, held)
}

// Me describes a viewer. Teams is empty for one who sees all.
type Me struct {
	Role   string   `json:"role"`
	Teams  []string `json:"teams"`
	Person string   `json:"person,omitempty"`
}

// MeJSON writes who is asking.
func MeJSON(w io.Writer, me Me) error {
	me.Teams = append([]string{}, me.Teams...)
	return writeJSON(w, me)
}

// UsageDaysJSON lists the clusters' days that have usage.
func UsageDaysJSON(w io.Writer, days []model.UsageVersion) error {
	return writeRows(w, append([]model.UsageVersion{}, days...))
}
