package view

import (
	"io"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

type configWarningRow struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Key     string `json:"key"`
	Problem string `json:"problem"`
}

// ConfigWarningsJSON writes every warning.
func ConfigWarningsJSON(w io.Writer, warnings model.ConfigWarnings) error {
	return writeRows(w, listOf(warnings.Problems, func(p model.KeyError) configWarningRow {
		return configWarningRow{warnings.Origin.File, warnings.Origin.Line(p.Key), p.Key, p.Problem}
	}))
}

type configVersionRow struct {
	Version int       `json:"version"`
	Stored  time.Time `json:"stored"`
	File    string    `json:"file"`
	Added   []string  `json:"added"`
	Changed []string  `json:"changed"`
	Removed []string  `json:"removed"`
}

// ConfigHistoryJSON writes which keys each stored configuration changed.
func ConfigHistoryJSON(w io.Writer, versions []model.ConfigVersion) error {
	return writeRows(w, listOf(versions, func(v model.ConfigVersion) configVersionRow {
		keys := func(keys []string) []string { return append([]string{}, keys...) }
		return configVersionRow{v.Number, v.Stored.Time(), v.Origin.File, keys(v.Changes.Added), keys(v.Changes.Changed), keys(v.Changes.Removed)}
	}))
}
