package view

import (
	"io"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// HandoversJSON lists changes of owner.
func HandoversJSON(w io.Writer, handovers []model.Handover) error {
	type handoverJSON struct {
		Cluster   string    `json:"cluster"`
		Namespace string    `json:"namespace"`
		At        time.Time `json:"at"`
		From      []string  `json:"from"`
		To        []string  `json:"to"`
	}
	return writeRows(w, listOf(handovers, func(h model.Handover) handoverJSON {
		return handoverJSON{h.Cluster, h.Namespace, h.At.Time(), append([]string{}, h.From...), append([]string{}, h.To...)}
	}))
}
