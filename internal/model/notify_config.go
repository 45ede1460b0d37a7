package model

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

// AlertKind is what a message is about.
type AlertKind string

// The kinds of alert.
const (
	BudgetAlert  AlertKind = "budget"
	JumpAlert    AlertKind = "jump"
	FindingAlert AlertKind = "finding"
	MonthAlert   AlertKind = "month"
	SilenceAlert AlertKind = "silence"
)

// AlertKinds lists the words of a target's `on`.
func AlertKinds() []AlertKind {
	return []AlertKind{BudgetAlert, JumpAlert, FindingAlert, MonthAlert, SilenceAlert}
}

// Protocol is what a target speaks.
type Protocol string

// The protocols.
const (
	SlackProtocol        Protocol = "slack"
	WebhookProtocol      Protocol = "webhook"
	AlertmanagerProtocol Protocol = "alertmanager"
)

// Target is an entry of `notify`. It names where a secret address is kept, and never holds one.
type Target struct {
	SlackFile        string `json:"slack_file,omitempty" config:"path"`
	SlackEnv         string `json:"slack_env,omitempty"`
	WebhookFile      string `json:"webhook_file,omitempty" config:"path"`
	WebhookEnv       string `json:"webhook_env,omitempty"`
	Alertmanager     string `json:"alertmanager,omitempty"`
	AlertmanagerFile string `json:"alertmanager_file,omitempty" config:"path"`
	AlertmanagerEnv  string `json:"alertmanager_env,omitempty"`
	// Team, if set, keeps only what is that team's.
	Team string `json:"team,omitempty"`
	// On is empty for every kind.
	On []AlertKind `json:"on,omitempty"`
}

// Address says where a target's address is found. One of File, Variable and URL is set.
type Address struct {
	Protocol            Protocol
	File, Variable, URL string
}

// Key is the key of the configuration that gives the address.
func (a Address) Key() string {
	switch {
	case a.File != "":
		return string(a.Protocol) + "_file"
	case a.Variable != "":
		return string(a.Protocol) + "_env"
	}
	return string(a.Protocol)
}

// Place is that key's value.
func (a Address) Place() string { return cmp.Or(a.File, a.Variable, a.URL) }

func (t *Target) addresses() []Address {
	return slices.DeleteFunc([]Address{
		{Protocol: SlackProtocol, File: t.SlackFile}, {Protocol: SlackProtocol, Variable: t.SlackEnv},
		{Protocol: WebhookProtocol, File: t.WebhookFile}, {Protocol: WebhookProtocol, Variable: t.WebhookEnv},
		{Protocol: AlertmanagerProtocol, File: t.AlertmanagerFile}, {Protocol: AlertmanagerProtocol, Variable: t.AlertmanagerEnv},
		{Protocol: AlertmanagerProtocol, URL: t.Alertmanager},
	}, func(a Address) bool { return a.Place() == "" })
}

// Address is the one that a checked target has.
func (t *Target) Address() Address { return cmp.Or(t.addresses()...) }

// Takes reports whether the target asks for a kind of alert.
func (t *Target) Takes(kind AlertKind) bool { return len(t.On) == 0 || slices.Contains(t.On, kind) }

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// By now an address has been cleaned like a path, and has one slash.
	pastedAddress = regexp.MustCompile(`(?i)https?:/|hooks\.slack\.com/`)
)

// Check finds a target that cannot work. It quotes no address.
func (t *Target) Check() error {
	given := t.addresses()
	if len(given) == 0 {
		return fmt.Errorf("give one of slack_file, slack_env, webhook_file, webhook_env, alertmanager, alertmanager_file and alertmanager_env")
	}
	address := given[0]
	parsed, err := url.Parse(address.URL)
	switch {
	case len(given) > 1:
		return &KeyError{given[1].Key(), "this entry already has " + address.Key() + ": give each address an entry of its own"}
	case pastedAddress.MatchString(address.File):
		return &KeyError{address.Key(), "the configuration is stored, so it may hold no secret: put the address in a file, and name that here"}
	case address.Variable != "" && !variableName.MatchString(address.Variable):
		return &KeyError{address.Key(), "expected the name of an environment variable, such as SLACK_URL, without a $"}
	case address.URL != "" && (err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https"):
		return &KeyError{address.Key(), "expected a URL such as http://alertmanager:9093"}
	case address.URL != "" && (parsed.User != nil || parsed.RawQuery != ""):
		return &KeyError{address.Key(), "the configuration is stored, so a URL may hold no password or query: use alertmanager_file or alertmanager_env"}
	}
	for i, kind := range t.On {
		key := fmt.Sprintf("on[%d]", i)
		// "Budgets" can mean only one thing.
		if t.On[i] = AlertKind(strings.TrimSuffix(strings.ToLower(string(kind)), "s")); !slices.Contains(AlertKinds(), t.On[i]) {
			return &KeyError{key, fmt.Sprintf("%.70q is none of %v", kind, AlertKinds())}
		}
		if t.On[i] == SilenceAlert && t.Team != "" {
			return &KeyError{key, "a silent cluster is no team's: remove this, or the team"}
		}
	}
	return nil
}

// AlertSettings is the `alerts` section. What it leaves out keeps its default.
type AlertSettings struct {
	// FindingCost is the monthly cost from which a finding is told. Nil means a hundredth of its cluster's bill.
	FindingCost *decimal.Decimal `json:"finding_cost,omitempty"`
	// JumpFactor is how many times its usual load a team's must be.
	JumpFactor  float64       `json:"jump_factor,omitempty"`
	SilentAfter time.Duration `json:"silent_after,omitempty"`
}

// WithDefaults fills in what the section left out.
func (s AlertSettings) WithDefaults() AlertSettings {
	s.JumpFactor, s.SilentAfter = cmp.Or(s.JumpFactor, 3), cmp.Or(s.SilentAfter, 30*time.Minute)
	return s
}

// Check finds settings that cannot work.
func (s AlertSettings) Check() error {
	switch s = s.WithDefaults(); {
	case s.JumpFactor < 1.5:
		return &KeyError{"jump_factor", "must be 1.5 or more"}
	case s.SilentAfter < 5*time.Minute || s.SilentAfter > 24*time.Hour:
		return &KeyError{"silent_after", "must be between 5m and 24h"}
	}
	return nil
}
