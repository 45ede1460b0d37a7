package model

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // Months must fall the same way on a host or image without a zone database.

	"github.com/shopspring/decimal"
)

// Config is the configuration file. The zero value holds every default.
// Its JSON form is stored in ClickHouse and frozen in statements, and its json tags are the file's keys.
type Config struct {
	Currency Currency `json:"currency,omitempty"`
	Timezone string   `json:"timezone,omitempty"`
	// Clusters is by name or pattern. Read it through Cluster and ClusterNames.
	Clusters map[string]Cluster `json:"clusters,omitempty"`
	Sources  []Source           `json:"sources,omitempty"`
	Bills    BillSettings       `json:"bills,omitzero"`
	// Invoices are the imported bills by cluster. They are stored apart: see WithInvoices.
	Invoices map[string]map[Month]Invoice `json:"-"`
	// Method may be left empty: see MethodFor. A statement's is empty only if it is older than the measured one.
	Method Method `json:"method,omitempty"`
	// Weights overrides the fixed weight of the drivers that it names, and so chooses the fixed method.
	Weights      PerDriver       `json:"weights,omitempty"`
	MaxUnitPrice PerDriver       `json:"max_unit_price,omitempty"`
	Owners       Owners          `json:"owners,omitzero"`
	Teams        map[string]Team `json:"teams,omitempty"`
	Finance      Finance         `json:"finance,omitzero"`
	Health       HealthSettings  `json:"health,omitzero"`
	Gate         GateSettings    `json:"gate,omitzero"`
	Findings     FindingSettings `json:"findings,omitzero"`
	Notify       []Target        `json:"notify,omitempty"`
	Alerts       AlertSettings   `json:"alerts,omitzero"`
	Shared       []string        `json:"shared,omitempty"`
	Proxies      []string        `json:"proxies,omitempty"`
	Callers      []CallerName    `json:"callers,omitempty"`
	// RetentionDays drops facts of that age even if their month is not closed. Nil keeps them until it is sealed.
	RetentionDays *int           `json:"retention_days,omitempty"`
	Platform      PlatformPolicy `json:"platform,omitempty"`
}

// PerDriver holds a number for some of the drivers.
type PerDriver map[Driver]decimal.Decimal

// Cluster is one cluster's settings.
type Cluster struct {
	// ResourceID says which managed cluster this is, where its own name is another or is not unique. ParseOrigin reads it.
	ResourceID string `json:"resource_id,omitempty"`
	Bill       Bill   `json:"bill,omitzero"`
	// Rates are prices per unit. If there are any, they take the place of splitting the bill.
	Rates PerDriver `json:"rates,omitempty"`
	// Weights overrides Config.Weights for this cluster.
	Weights    PerDriver      `json:"weights,omitempty"`
	Kubeconfig string         `json:"kubeconfig,omitempty" config:"path"`
	APIServers []string       `json:"apiservers,omitempty"`
	Scrape     ScrapeSettings `json:"scrape,omitzero"`
}

// Owners says which team pays for what: by the rules, then the file, then the label.
type Owners struct {
	// Label is the namespace label that names the team. Several stand a comma apart, and are tried in order.
	Label string      `json:"label,omitempty" config:"list"`
	Rules []OwnerRule `json:"rules,omitempty"`
	// File is a spreadsheet, and Rows what it held when the configuration was read, by namespace or pattern.
	File string                `json:"file,omitempty" config:"path"`
	Rows map[string][]OwnerRow `json:"rows,omitzero" config:"-"`
	// Trimmed is set if Rows has only the patterns, and an entry for each namespace that had usage in a month.
	Trimmed bool `json:"trimmed,omitempty" config:"-"`
}

// OwnerRule gives the usage that meets all its conditions to Team, or divides it by the percentages in Split.
type OwnerRule struct {
	User      string `json:"user,omitempty"`
	Group     string `json:"group,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Cluster   string `json:"cluster,omitempty"`
	// From is inclusive and Until exclusive.
	From  Date                       `json:"from,omitempty"`
	Until Date                       `json:"until,omitempty"`
	Team  string                     `json:"team,omitempty"`
	Split map[string]decimal.Decimal `json:"split,omitempty"`
}

// Personal reports whether the rule is about who called. Such rules come before all others.
func (r *OwnerRule) Personal() bool { return r.User != "" || r.Group != "" }

// Team is how finance knows a team.
type Team struct {
	CostCenter string `json:"cost_center,omitempty"`
	Account    string `json:"account,omitempty"`
	// Budget is for a month, over all clusters.
	Budget *decimal.Decimal `json:"budget,omitempty"`
	// Parent is the team or unit that reports sum it under.
	Parent string `json:"parent,omitempty"`
}

// PlatformPolicy says who carries the cost of the (platform) bucket. Empty means KeepPlatform.
type PlatformPolicy string

// The platform policies.
const (
	KeepPlatform   PlatformPolicy = "keep"
	SpreadPlatform PlatformPolicy = "spread"
	EvenPlatform   PlatformPolicy = "even"
)

// Rules returns the settings that decide who pays.
func (c *Config) Rules() Rules {
	return Rules{Shared: c.Shared, Proxies: c.Proxies, Callers: c.Callers}
}

// Location returns the time zone of days and months.
func (c *Config) Location() (*time.Location, error) {
	zone, err := time.LoadLocation(cmp.Or(c.Timezone, "UTC"))
	if err != nil || zone == time.Local {
		return nil, fmt.Errorf("%q is not a time zone: use an IANA name such as UTC or Europe/Berlin", c.Timezone)
	}
	return zone, nil
}

// Weight returns the fixed weight of a driver's pool in a cluster that has none of its own.
func (c *Config) Weight(driver Driver) decimal.Decimal { return c.FixedPools("").Weights[driver] }

// KeyError is what a configuration section's Check method returns to blame one of its keys.
type KeyError struct{ Key, Problem string }

func (e *KeyError) Error() string { return e.Key + ": " + e.Problem }

// Any reports whether there are teams at all.
func (o Owners) Any() bool { return o.Label != "" || len(o.Rules) > 0 || len(o.Rows) > 0 }

// DefaultCluster is the cluster that an import goes to if none is named: the only one configured, or "default".
func (c *Config) DefaultCluster() (string, error) {
	switch names := c.configuredClusters(); len(names) {
	case 0:
		return "default", nil
	case 1:
		return names[0], nil
	default:
		return "", Mistakef("several clusters are configured (%s): name one with --cluster", strings.Join(names, ", "))
	}
}
