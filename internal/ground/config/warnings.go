package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Warnings finds the settings that are valid and cannot do what they say, whatever the data.
// They are no errors, since earlier releases took such files.
func Warnings(config *model.Config) []model.KeyError {
	var w warnings
	for i := range config.Owners.Rules {
		w.judgeRule(config.Owners.Rules, i)
	}
	w.judgeRows(&config.Owners)
	for i, entry := range config.Shared {
		w.never(fmt.Sprintf("shared[%d]", i), entry, whyNoCaller(entry))
	}
	for i, entry := range config.Proxies {
		w.never(fmt.Sprintf("proxies[%d]", i), entry, whyNoCaller(entry))
	}
	for i, entry := range config.Callers {
		key := fmt.Sprintf("callers[%d].match", i)
		w.never(key, entry.Match, whyNoUser(entry.Match))
		if at := slices.IndexFunc(config.Callers[:i], func(earlier model.CallerName) bool { return covers(earlier.Match, entry.Match) }); at >= 0 {
			w.add(key, "it never applies, since callers[%d] comes first and matches all that it does: move it up", at)
		}
	}
	for label := range strings.SplitSeq(config.Owners.Label, ",") {
		if label != "" && !labelKey.MatchString(label) {
			w.never("owners.label", label, "give a label's key alone, such as team or example.com/team")
		}
	}
	for i, mute := range config.Findings.Mute {
		key := fmt.Sprintf("findings.mute[%d]", i)
		w.never(key+".cluster", mute.Cluster, whyNoCluster(mute.Cluster))
		w.never(key+".user", mute.User, whyNoUser(mute.User))
		w.never(key+".namespace", mute.Namespace, whyNoNamespace(mute.Namespace))
		w.never(key+".resource", mute.Resource, whyNoResource(mute.Resource))
	}
	for i, pattern := range config.Gate.ExemptNamespaces {
		// The gate alone knows classes of characters.
		w.never(fmt.Sprintf("gate.exempt_namespaces[%d]", i), pattern, whyNoNamespace(characterClass.ReplaceAllString(pattern, "?")))
	}
	return slices.Concat(w, CaseClashes("team", slices.Concat(TeamNames(config), NotifiedTeams(config))),
		CaseClashes("cluster", slices.Concat(ClusterNames(config), sourceClusters(config))), CaseClashes("cost centre", costCenters(config)))
}

type warnings []model.KeyError

func (w *warnings) add(key, format string, args ...any) {
	*w = append(*w, model.KeyError{Key: key, Problem: fmt.Sprintf(format, args...)})
}

// never warns if there is a reason.
func (w *warnings) never(key, pattern, reason string) {
	if pattern != "" && reason != "" {
		w.add(key, "%.100q can never match: %s", pattern, reason)
	}
}

func (w *warnings) judgeRule(rules []model.OwnerRule, index int) {
	key, rule := fmt.Sprintf("owners.rules[%d]", index), &rules[index]
	w.never(key+".namespace", rule.Namespace, whyNoNamespace(rule.Namespace))
	w.never(key+".cluster", rule.Cluster, whyNoCluster(rule.Cluster))
	w.never(key+".user", rule.User, cmp.Or(whyNoUser(rule.User), whyNoPerson(rule.User)))
	w.never(key+".group", rule.Group, whyNoName(rule.Group))
	if at := slices.IndexFunc(rules[:index], func(earlier model.OwnerRule) bool { return hides(&earlier, rule) }); at >= 0 {
		w.add(key, "it never applies, since owners.rules[%d] comes first and matches all that it does: move it up", at)
	}
}

// hides reports whether an earlier rule takes all that a later one matches.
func hides(earlier, later *model.OwnerRule) bool {
	namespaces := covers(earlier.Namespace, later.Namespace)
	// Only a personal rule without a namespace matches a bucket that it does not name.
	if model.IsBucket(later.Namespace) || later.Personal() && later.Namespace == "" {
		namespaces = earlier.Namespace == later.Namespace || earlier.Personal() && earlier.Namespace == ""
	}
	return namespaces && earlier.Personal() == later.Personal() && covers(earlier.Cluster, later.Cluster) &&
		covers(earlier.User, later.User) && covers(earlier.Group, later.Group) &&
		earlier.From <= later.From && (earlier.Until == "" || later.Until != "" && later.Until <= earlier.Until)
}

// covers reports whether one pattern is sure to match all that another does. An empty one matches everything.
func covers(wide, narrow string) bool {
	narrow = cmp.Or(narrow, "*")
	return wide == "" || wide == narrow || model.MatchGlob(wide, narrow) && (!strings.Contains(wide, "?") || !strings.Contains(narrow, "*"))
}

var (
	labelKey       = regexp.MustCompile(`^([a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`)
	namespaceGlob  = regexp.MustCompile(`^[a-z0-9*?]([-a-z0-9*?]*[a-z0-9*?])?$`)
	accountGlob    = regexp.MustCompile(`^[-a-z0-9*?]+:[-a-z0-9.*?]+$|^[-a-z0-9*?]*\*[-a-z0-9.*?]*$`)
	regexpSyntax   = regexp.MustCompile(`^\^|\$$|\\\.|\\[dwsS][+*{]|\.\+|(^|[-:/@])\.\*|\(.*\|.*\)|\[\w-\w|\{.*,.*\}`)
	listOfNames    = regexp.MustCompile(`^[^=]*[,;][^=]*$|@\S+\s+\S+@`)
	characterClass = regexp.MustCompile(`\[[^]]+\]`)
	placeholder    = regexp.MustCompile(`\{\{.*?\}\}|\$\{.*?\}`)
	pathOfAnyRoles = regexp.MustCompile(`^arn:aws[^/]*:role/.+/\*+$`)
)

const (
	noRegexps   = "patterns are no regular expressions, and know only * for any text and ? for one character"
	noLists     = "it is read as one name, so write one entry for each"
	noTemplates = "nothing fills in a placeholder here, so write its value, or * for any"
	noNot       = "patterns have no negation, so put a rule for the exception before a wider one"
)

func whyNoNamespace(pattern string) string {
	switch lower := strings.ToLower(pattern); {
	case model.IsBucket(pattern):
		return ""
	case namespaceGlob.MatchString(pattern) && len(strings.ReplaceAll(pattern, "*", "")) <= 63:
		return ""
	case model.IsBucket(lower), lower != pattern && namespaceGlob.MatchString(lower):
		return fmt.Sprintf("a namespace's name is in lower case, so write %q", lower)
	case strings.HasPrefix(pattern, "(") && !strings.Contains(pattern, "|"):
		return "a bucket is named in full, as (platform), (unassigned), (unlogged), (unmetered) or (idle)"
	}
	return cmp.Or(whyNoWord(pattern), "a namespace's name has up to 63 lower-case letters, digits and inner hyphens")
}

func whyNoCluster(pattern string) string {
	if model.CheckClusterName(strings.NewReplacer("*", "x", "?", "x").Replace(pattern)) == nil && !regexpSyntax.MatchString(pattern) {
		return ""
	}
	return cmp.Or(whyNoWord(pattern), "a cluster's name here has letters, digits, '-', '_' and '.', as `kubetoll report --by cluster` shows it")
}

func whyNoResource(pattern string) string {
	if reason := whyNoWord(pattern); reason != "" || pattern == strings.ToLower(pattern) || strings.HasPrefix(pattern, "/") {
		return reason
	}
	return "a resource is named in lower case and in the plural, such as pods or deployments.apps"
}

// whyNoWord judges a pattern for names that hold neither spaces nor brackets.
func whyNoWord(pattern string) string {
	switch {
	case placeholder.MatchString(pattern):
		return noTemplates
	case strings.HasPrefix(pattern, "!"):
		return noNot
	case strings.ContainsAny(pattern, `^$|+\[](){}`) || strings.Contains(pattern, ".*"):
		return noRegexps
	case strings.ContainsAny(pattern, ",; \n"):
		return noLists
	}
	return ""
}

// whyNoName judges a pattern for users or groups, whose names may hold almost anything.
func whyNoName(pattern string) string {
	switch {
	case placeholder.MatchString(pattern):
		return noTemplates
	case strings.HasPrefix(pattern, "!"):
		return noNot
	case regexpSyntax.MatchString(pattern):
		return noRegexps
	case listOfNames.MatchString(pattern) && (strings.ContainsAny(pattern, "@:") || strings.Count(pattern, " ") <= strings.Count(pattern, ",")), strings.Contains(pattern, "\n"):
		return noLists
	}
	return ""
}

func whyNoUser(pattern string) string {
	account, isAccount := strings.CutPrefix(pattern, model.ServiceAccountPrefix)
	switch reason := whyNoName(pattern); {
	case reason != "":
		return reason
	case strings.HasPrefix(pattern, "system:serviceaccounts"), slices.Contains([]string{"system:masters", "system:authenticated", "system:nodes"}, pattern):
		return "that is a group, not a user"
	case isAccount && !accountGlob.MatchString(account), !isAccount && strings.HasPrefix(strings.ToLower(pattern), model.ServiceAccountPrefix):
		return "a service account is system:serviceaccount:NAMESPACE:NAME, in lower case, and * may stand for NAME"
	case pathOfAnyRoles.MatchString(pattern):
		return "an audit log holds no role's path, so end the pattern with the role's name"
	}
	return ""
}

func whyNoPerson(pattern string) string {
	if strings.HasPrefix(pattern, "group:") {
		return "an owner rule has the key group for that"
	}
	if strings.HasPrefix(pattern, "system:") && !model.MatchGlob(pattern, "system:admin") {
		return "user rules are for people, and the control plane is charged to the namespaces that it works for, or to (platform)"
	}
	return ""
}

func whyNoCaller(entry string) string {
	if group, overGroups := strings.CutPrefix(entry, "group:"); overGroups {
		if strings.HasPrefix(group, " ") {
			return "remove the space after group:"
		}
		return whyNoName(group)
	}
	if strings.HasPrefix(entry, "system:serviceaccounts") {
		return "that is a group, so write group:" + entry
	}
	return whyNoUser(entry)
}
