package advise

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// findingRule is one kind of finding. To add a kind, write its file and list it in findingRules and model.FindingKinds.
type findingRule struct {
	kind  model.FindingKind
	title string
	// noisy says that throttling the caller would contain the load.
	noisy  bool
	detect func(*Observation) []verdict
}

func findingRules() []findingRule {
	return []findingRule{
		{"list-polling", "Polls a list that it could watch", true, detectListPolling},
		{"cluster-wide-list", "Lists the whole cluster unpaged or unfiltered", true, detectClusterWideLists},
		{"wasteful-scan", "Makes the apiserver scan much to return little", true, detectWastefulScans},
		{"hot-get", "Keeps reading one object", true, detectHotGets},
		{"error-loop", "Retries a failing request in a loop", true, detectErrorLoops},
		{"watch-restarts", "Keeps restarting a watch", true, detectWatchRestarts},
		{"write-churn", "Keeps rewriting one object", true, detectWriteChurn},
		{"json-client", "Reads JSON where protobuf would do", false, detectJSONClients},
		{"deprecated-api", "Uses a deprecated API", false, detectDeprecatedAPIs},
		{"forged-user-agent", "Claims to be the control plane", false, detectForgedAgents},
		{"thundering-herd", "Lists at the same moment as many others", true, detectHerds},
		{model.LoadJumpFinding, "Load jumped against its own history", true, detectLoadJumps},
	}
}

// verdict is what a rule holds against one habit.
type verdict struct {
	*model.Habit
	// verb and resource may be anything.
	verb, resource string
	// requests are the ones to price. lists counts each list among them once, however many pages it took.
	requests, lists int64
	// sameRequests is set if the fix makes them cheaper, and not fewer.
	sameRequests bool
	// used, unless nil, is what such requests used, where more is known than the caller's mean.
	used *model.Quantities
	// avoidable is the part of the requests that the fix removes, from 0 to 1.
	avoidable     float64
	evidence, fix string
}

// against starts a verdict about all of a habit's requests.
func against(h *model.Habit) verdict {
	return verdict{Habit: h, verb: h.Call.Verb, resource: h.Call.ResourceName(), requests: h.Requests}
}

// Detect judges what a cluster's callers did, and prices each finding.
func Detect(o *Observation) []model.Finding {
	o.indexUsage()
	var findings []model.Finding
	for _, rule := range findingRules() {
		for _, group := range groupVerdicts(rule.detect(o)) {
			findings = append(findings, o.finding(rule, group))
		}
	}
	RankFindings(findings)
	return findings
}

// AddEarlier adds to the findings of a window's newest part those of the whole window that they lack.
func AddEarlier(newest, whole []model.Finding) []model.Finding {
	known := map[string]bool{}
	for i := range newest {
		known[newest[i].ID()] = true
	}
	return append(newest, slices.DeleteFunc(whole, func(f model.Finding) bool { return known[f.ID()] })...)
}

// RankFindings puts the dearest first.
func RankFindings(findings []model.Finding) {
	slices.SortFunc(findings, func(a, b model.Finding) int {
		return cmp.Or(cmp.Compare(b.Cost, a.Cost), cmp.Compare(b.Share, a.Share), cmp.Compare(b.SavingShare, a.SavingShare),
			cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.User, b.User), cmp.Compare(a.Kind, b.Kind),
			cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Evidence, b.Evidence))
	})
}

// groupVerdicts joins what one fix would cure, such as one caller's reads of six ConfigMaps.
// Each group has its largest habit first.
func groupVerdicts(verdicts []verdict) [][]verdict {
	type key struct {
		user, impersonated, payer, verb, resource string
		code                                      uint16
	}
	slices.SortFunc(verdicts, func(a, b verdict) int {
		return cmp.Or(cmp.Compare(b.requests, a.requests), cmp.Compare(a.evidence, b.evidence))
	})
	groups := map[key][]verdict{}
	for _, v := range verdicts {
		// No tenant can change what the control plane does, and its pace follows theirs.
		if v.Class.Kind != model.ControlPlaneCaller {
			k := key{v.Class.Authenticated, v.Class.Impersonated, v.Payer, v.verb, v.resource, v.Code}
			groups[k] = append(groups[k], v)
		}
	}
	return slices.Collect(maps.Values(groups))
}

func (o *Observation) finding(rule findingRule, group []verdict) model.Finding {
	lead := group[0]
	f := model.Finding{
		Kind: rule.kind, Cluster: o.Cluster, Title: rule.title, Evidence: lead.evidence, Fix: lead.fix,
		User: lead.Class.Authenticated, Impersonated: lead.Class.Impersonated, Caller: lead.Class.Name,
		LoggedUser: lead.Caller.User, LoggedImpersonated: lead.Caller.Impersonated, Component: lead.Class.Component, Client: lead.Class.Client,
		Namespace: lead.Payer,
		Verb:      strings.TrimPrefix(lead.verb, anything), Resource: strings.TrimPrefix(lead.resource, anything),
		// Priority and Fairness never sees a request that failed to authenticate, and our schemas match only resources.
		Noisy: rule.noisy && lead.Class.Kind != model.AnonymousCaller && lead.resource != "",
	}
	f.Teams, f.TeamParts = o.teamsOf(lead.Habit)
	var avoidable, removed float64
	var used driverUse
	for _, v := range group {
		f.Requests, f.Lists = f.Requests+v.requests, f.Lists+v.lists
		f.FirstSeen, f.LastSeen = min(cmp.Or(f.FirstSeen, v.First), v.First), max(f.LastSeen, v.Last)
		if avoidable += float64(v.requests) * v.avoidable; !v.sameRequests {
			removed += float64(v.requests) * v.avoidable
		}
		used.add(o.meanUse(v), v.requests)
	}
	if len(group) > 1 {
		total := thousands(f.Requests) + " requests"
		if f.Lists > 0 {
			total = thousands(f.Lists) + " lists"
		}
		f.Evidence += fmt.Sprintf(" With %s more like it, that makes %s.", thousands(int64(len(group)-1)), total)
	}
	f.Bytes = int64(used.of(model.BytesDriver))
	o.Prices.price(&f, used, avoidable/float64(f.Requests), removed/float64(f.Requests))
	return f
}
