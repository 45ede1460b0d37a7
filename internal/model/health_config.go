package model

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"time"
)

// ScrapeSettings is a cluster's `scrape` section: what is read from the cluster, beyond its audit log.
type ScrapeSettings struct {
	// InCluster uses the pod's service account in place of a kubeconfig.
	InCluster bool `json:"in_cluster,omitempty"`
	// SkipObjectCounts turns off the inventory. Namespace labels are still read.
	SkipObjectCounts  bool         `json:"skip_object_counts,omitempty"`
	Etcd              ScrapeTarget `json:"etcd,omitzero"`
	Scheduler         ScrapeTarget `json:"scheduler,omitzero"`
	ControllerManager ScrapeTarget `json:"controller_manager,omitzero"`
}

// Target returns the settings of any component but the apiserver.
func (s *ScrapeSettings) Target(component Component) ScrapeTarget {
	return map[Component]ScrapeTarget{Etcd: s.Etcd, Scheduler: s.Scheduler, ControllerManager: s.ControllerManager}[component]
}

// Scrapes reports whether the settings say how to reach a component.
func (c *Cluster) Scrapes(component Component) bool {
	if component == APIServer {
		return c.Kubeconfig != "" || c.Scrape.InCluster
	}
	return len(c.Scrape.Target(component).URLs) > 0
}

// ScrapeTarget says where a component's instances serve their metrics. It names files, and holds no secret.
type ScrapeTarget struct {
	URLs               []string `json:"urls,omitempty"`
	CAFile             string   `json:"ca_file,omitempty" config:"path"`
	CertFile           string   `json:"cert_file,omitempty" config:"path"`
	KeyFile            string   `json:"key_file,omitempty" config:"path"`
	TokenFile          string   `json:"token_file,omitempty" config:"path"`
	ServerName         string   `json:"server_name,omitempty"`
	InsecureSkipVerify bool     `json:"insecure_skip_verify,omitempty"`
}

// Check finds settings that cannot work.
func (t *ScrapeTarget) Check() error {
	for i, address := range t.URLs {
		key := fmt.Sprintf("urls[%d]", i)
		parsed, err := url.Parse(address)
		if err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
			return &KeyError{key, "expected a URL such as https://10.0.0.1:10259"}
		}
		if parsed.User != nil {
			return &KeyError{key, "the configuration is stored, so a URL may hold no password: use token_file or cert_file"}
		}
	}
	switch {
	case (t.CertFile == "") != (t.KeyFile == ""):
		return &KeyError{"cert_file", "give cert_file and key_file together"}
	case t.InsecureSkipVerify && t.CAFile != "":
		return &KeyError{"insecure_skip_verify", "give this or ca_file, not both"}
	}
	return nil
}

// HealthSettings is the `health` section. What it leaves out keeps its default.
type HealthSettings struct {
	Window     time.Duration           `json:"window,omitempty"`
	Weights    map[Component]float64   `json:"weights,omitempty"`
	Thresholds map[ObjectiveID]float64 `json:"thresholds,omitempty"`
}

// WindowLength is the time over which objectives are measured.
func (s *HealthSettings) WindowLength() Micros {
	return cmp.Or(Micros(s.Window.Microseconds()), 5*Minute)
}

// Weight is a component's part in the score.
func (s *HealthSettings) Weight(component Component) float64 {
	if weight, set := s.Weights[component]; set {
		return weight
	}
	return map[Component]float64{Etcd: 40, APIServer: 30, Scheduler: 20, ControllerManager: 10}[component]
}

// Objectives returns every objective with its configured threshold.
func (s *HealthSettings) Objectives() []Objective {
	objectives := defaultObjectives()
	for i := range objectives {
		objectives[i].Threshold.Value = cmp.Or(s.Thresholds[objectives[i].ID], objectives[i].Threshold.Value)
	}
	return objectives
}

// Check finds settings that cannot work.
func (s *HealthSettings) Check() error {
	if s.Window != 0 && (s.Window < time.Second || s.Window > time.Hour) {
		return &KeyError{"window", "must be between 1s and 1h"}
	}
	for _, component := range slices.Sorted(maps.Keys(s.Weights)) {
		if key := fmt.Sprintf("weights.%.70s", component); !slices.Contains(Components(), component) {
			return &KeyError{key, fmt.Sprintf("unknown key: the keys here are %v", Components())}
		} else if s.Weights[component] < 0 {
			return &KeyError{key, "must not be negative"}
		}
	}
	if !slices.ContainsFunc(Components(), func(c Component) bool { return s.Weight(c) > 0 }) {
		return &KeyError{"weights", "at least one weight must be above 0"}
	}
	var known []ObjectiveID
	for _, objective := range defaultObjectives() {
		known = append(known, objective.ID)
	}
	for _, id := range slices.Sorted(maps.Keys(s.Thresholds)) {
		if key := fmt.Sprintf("thresholds.%.70s", id); !slices.Contains(known, id) {
			return &KeyError{key, fmt.Sprintf("unknown key: the keys here are %v", known)}
		} else if s.Thresholds[id] <= 0 {
			return &KeyError{key, "must be above 0"}
		}
	}
	return nil
}

// GateMode says what the gate does to a new workload while it is closed.
type GateMode string

// The modes of the gate.
const (
	GateWarns  GateMode = "warn"
	GateDenies GateMode = "deny"
)

// GateSettings is the `gate` section. What it leaves out keeps its default.
type GateSettings struct {
	Mode             GateMode `json:"mode,omitempty"`
	APIServerP99     float64  `json:"apiserver_p99_seconds,omitempty"`
	APIServerErrors  float64  `json:"apiserver_error_percent,omitempty"`
	MinScore         *float64 `json:"min_score,omitempty"`
	ExemptNamespaces []string `json:"exempt_namespaces,omitempty"`
	// LeaderChangeHold is how long a change of etcd's leader keeps the gate closed.
	LeaderChangeHold time.Duration `json:"leader_change_hold,omitempty"`
	// CloseAfter and ReopenAfter are how long trouble, or calm, must last to move the gate.
	CloseAfter  time.Duration `json:"close_after,omitempty"`
	ReopenAfter time.Duration `json:"reopen_after,omitempty"`
	// StaleAfter is the age at which a scrape no longer counts.
	StaleAfter time.Duration `json:"stale_after,omitempty"`
}

// WithDefaults fills in what the section left out.
func (s GateSettings) WithDefaults() GateSettings {
	s.Mode = cmp.Or(s.Mode, GateWarns)
	s.APIServerP99 = cmp.Or(s.APIServerP99, 2)
	s.APIServerErrors = cmp.Or(s.APIServerErrors, 1)
	s.MinScore = cmp.Or(s.MinScore, new(70.0))
	s.LeaderChangeHold = cmp.Or(s.LeaderChangeHold, time.Minute)
	s.CloseAfter = cmp.Or(s.CloseAfter, 15*time.Second)
	s.ReopenAfter = cmp.Or(s.ReopenAfter, time.Minute)
	s.StaleAfter = cmp.Or(s.StaleAfter, time.Minute)
	return s
}

// Check finds settings that cannot work.
func (s GateSettings) Check() error {
	s = s.WithDefaults()
	switch {
	case s.Mode != GateWarns && s.Mode != GateDenies:
		return &KeyError{"mode", fmt.Sprintf("%.70q is not warn or deny", s.Mode)}
	case s.APIServerP99 < 0:
		return &KeyError{"apiserver_p99_seconds", "must be above 0"}
	case s.APIServerErrors < 0:
		return &KeyError{"apiserver_error_percent", "must be above 0"}
	case *s.MinScore < 0 || *s.MinScore > 100:
		return &KeyError{"min_score", "must be between 0 and 100"}
	}
	for i, pattern := range s.ExemptNamespaces {
		if _, err := path.Match(pattern, ""); err != nil {
			return &KeyError{fmt.Sprintf("exempt_namespaces[%d]", i), "expected a namespace, in which * stands for any text"}
		}
	}
	for key, length := range map[string]time.Duration{
		"leader_change_hold": s.LeaderChangeHold, "close_after": s.CloseAfter, "reopen_after": s.ReopenAfter, "stale_after": s.StaleAfter,
	} {
		if length < 0 || length > time.Hour {
			return &KeyError{key, "must be between 0 and 1h"}
		}
	}
	return nil
}
