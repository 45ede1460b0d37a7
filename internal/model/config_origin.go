package model

import (
	"fmt"
	"strings"
)

// ConfigOrigin says where a configuration's keys were written. It is stored beside it as JSON, and may be zero.
type ConfigOrigin struct {
	File  string         `json:"file"`
	Lines map[string]int `json:"lines"`
}

// Line is that of a key such as "owners.rules[2].team", or of the nearest section around it. It is zero without a file.
func (o ConfigOrigin) Line(key string) int {
	if o.File == "" {
		return 0
	}
	for o.Lines[key] == 0 && key != "" {
		key = key[:max(0, strings.LastIndexAny(key, ".["))]
	}
	return max(1, o.Lines[key])
}

// Describe puts the file, the line and the key before a problem.
func (o ConfigOrigin) Describe(problem KeyError) string {
	text := problem.Problem
	if problem.Key != "" {
		text = problem.Error()
	}
	if o.File == "" {
		return text
	}
	return fmt.Sprintf("%s:%d: %s", o.File, o.Line(problem.Key), text)
}

// ConfigFile is a configuration with its origin.
type ConfigFile struct {
	Config Config
	Origin ConfigOrigin
}

// ConfigVersion is a configuration that was stored. Numbers start at 1.
type ConfigVersion struct {
	ConfigFile
	Number int
	Stored Micros
	// Changes holds the keys that differ from the version before.
	Changes ConfigChanges
}

// ConfigChanges holds keys, such as "clusters.prod.bill".
type ConfigChanges struct{ Added, Changed, Removed []string }

// ConfigWarnings are about settings that are valid and do not do what they say.
type ConfigWarnings struct {
	Origin   ConfigOrigin
	Problems []KeyError
}

// Lines words the first few.
func (w ConfigWarnings) Lines() (lines []string) {
	const most = 20
	for _, problem := range w.Problems[:min(len(w.Problems), most)] {
		lines = append(lines, w.Origin.Describe(problem))
	}
	if len(w.Problems) > most {
		lines = append(lines, fmt.Sprintf("and %d more, which `kubetoll config check` lists", len(w.Problems)-most))
	}
	return lines
}
