package advise

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/kubetoll/kubetoll/internal/ground/config"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/billing"
)

const (
	// Quiet control planes still renew leases every few seconds, so an hour without a request is a fault.
	silentAfter = model.Hour
	// An account that writes in this many namespaces besides its own probably works for their owners.
	operatorNamespaces = 2
	namesInACheck      = 5
)

// Checkup is what doctor knows of one cluster. The reports and the coverage are of the last day that has requests.
type Checkup struct {
	Config *model.Config
	// Owners is grouped by team and namespace. Writers is grouped by caller, namespace and target namespace.
	Owners, Writers model.Report
	Coverage        model.Coverage
	StaleHours      int
	// Switch is set if the cluster keeps the fixed weights without having chosen them.
	Switch *Switch
	// Labelled is set if any namespace is known to have the owner label.
	Labelled bool
	Callers  []SeenCaller
	Now      model.Micros
}

func passed(name, detail string) model.Check {
	return model.Check{Name: name, Level: model.CheckOK, Detail: detail}
}

func warned(name, detail, advice string) model.Check {
	return model.Check{Name: name, Level: model.CheckWarn, Detail: detail, Advice: advice}
}

// Checks judges a cluster's data and the settings that bill it.
func (c *Checkup) Checks() []model.Check {
	if len(c.Owners.Months) == 0 {
		if c.StaleHours > 0 {
			return []model.Check{c.usage()}
		}
		return []model.Check{warned("requests", "none are stored", "Connect the cluster with kubetoll webhook-config, or import its log under this name.")}
	}
	return slices.Concat([]model.Check{c.requests(), c.usage(), c.coverage(), c.sizes(), c.bill(), c.pools(), c.owners(), c.operators()},
		c.proxies(), c.changingNames())
}

func (c *Checkup) lastMonth() *model.ReportMonth { return &c.Owners.Months[len(c.Owners.Months)-1] }

func (c *Checkup) requests() model.Check {
	var last model.Micros
	for i := range c.Owners.Months {
		last = max(last, c.Owners.Months[i].Used.To)
	}
	detail := "the newest are from the quarter-hour before " + last.Time().Format("2006-01-02 15:04 UTC")
	switch {
	case c.lastMonth().NoReads:
		return warned("requests", "the log holds no get or list requests", "Log reads at the source: in the audit policy, AKS's kube-audit category or GKE's Data Access logs.")
	case c.Now-last > silentAfter:
		return warned("requests", detail+", "+humanize.RelTime(last.Time(), c.Now.Time(), "ago", ""),
			"If the cluster should be sending, look for audit webhook errors in its apiserver's log. If you import its logs, import the newer ones.")
	case last-c.Now > model.Hour:
		return warned("requests", detail+", which is in the future", "Check the clocks of this machine and of the apiserver.")
	}
	return passed("requests", detail)
}

func (c *Checkup) usage() model.Check {
	if c.StaleHours > 0 {
		return warned("usage", "it lags behind the requests or the configuration in "+english.Plural(c.StaleHours, "hour", ""),
			"Run kubetoll recompute, or keep serve or a worker running.")
	}
	return passed("usage", "up to date with the requests")
}

func (c *Checkup) coverage() model.Check {
	if warnings := c.Coverage.Warnings(); len(warnings) > 0 {
		return warned("coverage", strings.ReplaceAll(strings.Join(warnings, "; "), "cluster "+c.Coverage.Cluster+": ", ""),
			"Import the apiserver's own log of those hours; nothing is charged twice. If the apiserver drops events, raise --audit-webhook-batch-buffer-size.")
	}
	if c.Coverage.Percent() == nil {
		return passed("coverage", "no hour is silent; without metrics, lost events cannot be counted")
	}
	return passed("coverage", "no request that the apiserver audited is known to be missing")
}

func (c *Checkup) sizes() model.Check {
	evidence := c.lastMonth().Evidence
	percent := func(bytes int64) float64 { return 100 * float64(bytes) / float64(max(1, evidence.Total())) }
	detail := fmt.Sprintf("%.0f%% measured, %.0f%% calibrated, %.0f%% modelled", percent(evidence.Measured), percent(evidence.Calibrated), percent(evidence.Modelled))
	if evidence.Rough() {
		return warned("response sizes", detail, "Modelled sizes make the split rough. "+billing.SizeAdvice(evidence))
	}
	return passed("response sizes", detail)
}

func (c *Checkup) bill() model.Check {
	month := c.lastMonth()
	switch month.Pricing {
	case model.Unpriced:
		return warned("bill", "none is configured for "+string(month.Month), "Set clusters."+month.Cluster+".bill, or rates. Without one the month cannot be closed.")
	case model.RateCard:
		return passed("bill", string(month.Month)+" is priced by a rate card")
	}
	if month.EstimatedFrom != "" {
		return warned("bill", fmt.Sprintf("%s has no invoice yet, and is estimated from that of %s", month.Month, month.EstimatedFrom),
			"Add the invoice when it comes. Without it the month cannot be closed.")
	}
	return passed("bill", fmt.Sprintf("%s %s for %s", month.Currency.Format(month.Bill), month.Currency.Code(), month.Month))
}

func (c *Checkup) owners() model.Check {
	if label := c.Config.Owners.Label; label != "" && !c.Labelled {
		return warned("owners", "no namespace is known to have the label "+label, "Check owners.label. Labels are read by serve or work, through the cluster's kubeconfig.")
	}
	var unowned []string
	for _, row := range c.Owners.Rows {
		if row.Values[0] == model.Unassigned && !model.IsBucket(row.Values[1]) {
			unowned = append(unowned, row.Values[1])
		}
	}
	if len(unowned) > 0 {
		return warned("owners", "no team owns "+someNames(unowned), "Add them to owners.rules or owners.file, or set an owners.label.")
	}
	return passed("owners", "every namespace has a team")
}

func (c *Checkup) operators() model.Check {
	targets := map[string]int{}
	for _, row := range c.Writers.Rows {
		user, charged, target := row.Values[0], row.Values[1], row.Values[2]
		// The control plane and shared callers are charged to the target.
		paysItself := strings.HasPrefix(user, "system:serviceaccount:"+charged+":")
		if paysItself && row.Writes > 0 && target != "" && target != charged {
			targets[user]++
		}
	}
	proxies := c.unlistedProxies()
	maps.DeleteFunc(targets, func(user string, count int) bool { return count < operatorNamespaces || slices.Contains(proxies, user) })
	if len(targets) == 0 {
		return passed("operators", "no service account pays for writes in several other namespaces")
	}
	users := slices.Sorted(maps.Keys(targets))
	return warned("operators", "these write in several other namespaces, and pay for it themselves: "+someNames(users),
		"To charge the namespaces that they work for, add them to the configuration: shared: "+entriesFor(users, config.SharedPresets()))
}

func someNames(names []string) string {
	if len(names) > namesInACheck {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:namesInACheck], ", "), len(names)-namesInACheck)
	}
	return strings.Join(names, ", ")
}

// ConfigChecks finds settings that are valid but can have no effect.
func ConfigChecks(settings *model.Config) []model.Check {
	// A label can name any team.
	if settings.Owners.Label != "" {
		return nil
	}
	unnamed := maps.Clone(settings.Teams)
	for _, team := range config.TeamNames(&model.Config{Owners: settings.Owners}) {
		delete(unnamed, team.Name)
	}
	for _, team := range settings.Teams {
		delete(unnamed, team.Parent)
	}
	maps.DeleteFunc(unnamed, func(team string, _ model.Team) bool { return model.IsBucket(team) })
	if len(unnamed) == 0 {
		return nil
	}
	return []model.Check{warned("teams", "no owner rule names "+someNames(slices.Sorted(maps.Keys(unnamed))),
		"Check the spelling under teams and owners.rules: a team that is spelled otherwise there gets no cost centre.")}
}
