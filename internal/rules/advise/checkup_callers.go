package advise

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/ground/config"
	"github.com/kubetoll/kubetoll/internal/model"
)

// This many names that differ only in a generated part are probably one caller's.
const namesOfOneCaller = 3

// SeenCaller is a caller that a cluster's facts hold.
type SeenCaller struct {
	model.CallerCount
	// Own describes the authenticated user, and As the impersonated one, if any.
	Own, As model.CallerClass
}

// unlistedProxies returns the callers that mostly act as others, and pay for that themselves.
// A person who works under an administrator's name is none.
func (c *Checkup) unlistedProxies() []string {
	balance := map[string]int64{}
	for _, caller := range c.Callers {
		own := &caller.Own
		switch {
		case own.Kind == model.ControlPlaneCaller, own.Kind == model.AnonymousCaller, byAPerson(own),
			slices.ContainsFunc(c.Config.Proxies, func(pattern string) bool { return model.MatchCaller(pattern, own.Names, caller.Groups) }):
		case caller.Impersonated != "" && caller.Impersonated != caller.User:
			balance[own.Name] += caller.Requests
		default:
			balance[own.Name] -= caller.Requests
		}
	}
	maps.DeleteFunc(balance, func(_ string, more int64) bool { return more <= 0 })
	return slices.Sorted(maps.Keys(balance))
}

func byAPerson(class *model.CallerClass) bool {
	return strings.Contains(model.Caseless(class.Name), "@") && !strings.HasSuffix(class.Name, ".gserviceaccount.com")
}

func (c *Checkup) proxies() []model.Check {
	proxies := c.unlistedProxies()
	if len(proxies) == 0 {
		return nil
	}
	return []model.Check{warned("proxies", "these mostly impersonate others, and pay for it themselves: "+someNames(proxies),
		"To charge those whom they act for, add to the configuration: proxies: "+entriesFor(proxies, config.ProxyPresets()))}
}

// entriesFor writes a list to paste.
func entriesFor(callers []string, presets config.Presets) string {
	var entries []string
	for _, caller := range callers {
		if entry := fmt.Sprintf("%q", presets.EntryFor(caller)); !slices.Contains(entries, entry) {
			entries = append(entries, entry)
		}
	}
	return "[" + strings.Join(entries, ", ") + "]"
}

// generatedEnd matches a name up to a UUID, a number, a hash, or what Kubernetes adds to a generateName.
var generatedEnd = regexp.MustCompile(`^(.*?[^-:/_.]{3}[-:/_.])(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9]{3,}|[0-9a-f]{7,}|(?:[b-df-hj-np-tv-xz24-9]{8,10}-)?[b-df-hj-np-tv-xz24-9]{5})$`)

// changingNames suggests patterns. Only the user knows whether the names are one caller's, so nothing merges them unasked.
func (c *Checkup) changingNames() []model.Check {
	families := map[string]map[string]bool{}
	for _, caller := range c.Callers {
		for _, class := range []*model.CallerClass{&caller.Own, &caller.As} {
			parts := generatedEnd.FindStringSubmatch(class.Name)
			// An object ID is a whole name, and so is a project's number. Rancher numbers its users.
			if parts == nil || class.Name != class.User || class.Kind == model.ControlPlaneCaller || class.Home == "" && model.Caseless(class.Name) != "" ||
				strings.HasSuffix(parts[1], "user-") || parts[1] == model.ServiceAccountPrefix+class.Home+":" ||
				slices.ContainsFunc(c.Config.Callers, func(pattern model.CallerName) bool { return model.MatchName(pattern.Match, class.User) }) {
				continue
			}
			if families[parts[1]] == nil {
				families[parts[1]] = map[string]bool{}
			}
			families[parts[1]][class.Name] = true
		}
	}
	var found, entries []string
	for _, stem := range slices.Sorted(maps.Keys(families)) {
		if names := len(families[stem]); names >= namesOfOneCaller {
			found = append(found, fmt.Sprintf("%s* (%s)", stem, thousands(int64(names))))
			entries = append(entries, fmt.Sprintf("{match: %q, name: %q}", stem+"*", stem[:len(stem)-1]))
		}
	}
	if len(found) == 0 {
		return nil
	}
	return []model.Check{warned("callers", "these names differ only in what looks generated, and each counts as a caller: "+someNames(found),
		"Where they are one caller's, add to the configuration: callers: ["+strings.Join(entries[:min(len(entries), namesInACheck)], ", ")+"]")}
}
