package config

import (
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
)

// checkConfig finds the values that have the right form but make no sense.
func (d *decoder) checkConfig(config *model.Config) {
	_, err := config.Location()
	d.failIf("timezone", err)
	for _, name := range slices.Sorted(maps.Keys(config.Clusters)) {
		key := join("clusters", name)
		d.checkClusterName(key, name, config.Clusters[name])
		d.checkCluster(key, config.Clusters[name], config.Currency)
	}
	config.ApplyPatterns()
	d.checkWeights(config)
	d.checkSources(config)
	for _, name := range slices.Sorted(maps.Keys(config.Teams)) {
		if budget := config.Teams[name].Budget; budget != nil {
			_, err := config.Currency.Money(*budget)
			d.failIf(join("teams", name)+".budget", err)
		}
	}
	for _, driver := range model.Drivers() {
		if limit, set := config.MaxUnitPrice[driver]; set && limit.IsZero() {
			d.fail(join("max_unit_price", string(driver)), "must be above 0: to charge nothing for a driver, set its weight to 0")
		}
	}
	for i := range config.Owners.Rules {
		d.checkRule(fmt.Sprintf("owners.rules[%d]", i), &config.Owners.Rules[i])
	}
	if days := config.RetentionDays; days != nil && (*days < 2 || *days > 36500) {
		d.fail("retention_days", "%d is not between 2 and 36500: a watch is logged up to a day after it began", *days)
	}
	d.checkCallers("shared", config.Shared)
	d.checkCallers("proxies", config.Proxies)
	config.Shared, config.Proxies = d.expandPresets("shared", config.Shared, SharedPresets()), d.expandPresets("proxies", config.Proxies, ProxyPresets())
	for i, pattern := range config.Callers {
		d.checkCallerName(fmt.Sprintf("callers[%d]", i), pattern)
	}
	switch config.Platform {
	case "", model.KeepPlatform, model.SpreadPlatform, model.EvenPlatform:
	default:
		d.fail("platform", "%.70q is not keep, spread or even", config.Platform)
	}
}

var proportionKey = regexp.MustCompile(`(^|\.)(weights|split)\.`)

// checkUnits refuses money in another currency, and a unit that does not fit its key.
func (d *decoder) checkUnits(currency model.Currency) {
	for _, key := range slices.Sorted(maps.Keys(d.units)) {
		if unit := d.units[key]; !proportionKey.MatchString(key) {
			d.failIf(key, currency.CheckUnit(unit))
		} else if unit != "" && unit != model.Percent {
			d.fail(key, "this is a proportion, such as 70%%, and not an amount in %s", unit)
		}
	}
}

func (d *decoder) checkWeights(config *model.Config) {
	switch config.Method {
	case "", model.FixedMethod:
	case model.MeasuredMethod:
		if len(config.Weights) > 0 {
			d.fail("method", "measured pools find their own weights: remove weights, or move them under the clusters that keep them")
		}
	default:
		d.fail("method", "%.70q is not measured or fixed", config.Method)
	}
	check := func(key, cluster string) {
		if !slices.ContainsFunc(slices.Collect(maps.Values(config.FixedPools(cluster).Weights)), decimal.Decimal.IsPositive) {
			d.fail(key, "at least one weight must be above 0")
		}
	}
	check("weights", "")
	for _, name := range slices.Sorted(maps.Keys(config.Clusters)) {
		if len(config.Clusters[name].Weights) > 0 {
			check(join("clusters", name)+".weights", name)
		}
	}
}

func (d *decoder) checkCluster(key string, cluster model.Cluster, currency model.Currency) {
	d.checkBill(key+".bill", cluster.Bill, currency)
	for i, address := range cluster.APIServers {
		if !strings.Contains(address, "://") {
			address = "https://" + address
		}
		if parsed, err := url.Parse(address); err != nil || parsed.Hostname() == "" {
			d.fail(fmt.Sprintf("%s.apiservers[%d]", key, i), "expected an address such as https://10.0.0.1:6443")
		}
	}
}

func (d *decoder) checkRule(key string, rule *model.OwnerRule) {
	for _, condition := range [][2]string{
		{"user", rule.User}, {"group", rule.Group}, {"namespace", rule.Namespace}, {"cluster", rule.Cluster},
	} {
		// Read as no condition, an empty one would match everything.
		if at := join(key, condition[0]); condition[1] == "" && d.lines[at] != 0 {
			d.fail(at, "the value is empty: give one, or remove the key")
		}
	}
	if strings.HasPrefix(rule.User, "system:serviceaccount:") || strings.HasPrefix(rule.Group, "system:serviceaccounts") {
		d.fail(key, "user and group rules are for people: a service account follows its namespace, so write a namespace rule")
	}
	if rule.From != "" && rule.Until != "" && rule.Until <= rule.From {
		d.fail(key+".until", "%s is not after from (%s)", rule.Until, rule.From)
	}
	switch {
	case rule.Team == "" && len(rule.Split) == 0:
		d.fail(key, "a rule needs a team or a split")
	case rule.Team != "" && len(rule.Split) > 0:
		d.fail(key, "give a team or a split, not both")
	case len(rule.Split) > 0 && (rule.Namespace == model.Idle || rule.Namespace == model.Unmetered):
		d.fail(key+".split", "%s can go to one team only", rule.Namespace)
	case len(rule.Split) > 0:
		d.checkSplit(key+".split", rule.Split)
	}
}

func (d *decoder) checkSplit(key string, split map[string]decimal.Decimal) {
	var sum decimal.Decimal
	for _, team := range slices.Sorted(maps.Keys(split)) {
		sum = sum.Add(split[team])
		if team == "" {
			d.fail(key, "a team's name is empty")
		}
	}
	if !sum.Equal(decimal.NewFromInt(100)) {
		d.fail(key, "the percentages add up to %s, not 100", sum)
	}
}

func (d *decoder) checkCallers(key string, patterns []string) {
	for i, pattern := range patterns {
		if strings.TrimPrefix(pattern, "group:") == "" {
			d.fail(fmt.Sprintf("%s[%d]", key, i), "expected a user name or group:NAME, in which * stands for any text")
		}
	}
}

func (d *decoder) checkCallerName(key string, pattern model.CallerName) {
	switch {
	case pattern.Match == "":
		d.fail(key, "give match: a pattern over user names, in which * stands for any text")
	case strings.Trim(pattern.Match, "*?") == "":
		d.fail(key+".match", "this would make one caller of everyone")
	case strings.ContainsFunc(pattern.Match+pattern.Name, unicode.IsControl), model.IsBucket(pattern.Name):
		d.fail(key, "a caller's name is one line of text, and not that of a bucket")
	}
	stars := strings.Count(pattern.Match, "*")
	for _, after := range strings.Split(pattern.Name, "$")[1:] {
		if after == "" || after[0] < '1' || int(after[0]-'0') > min(stars, 9) {
			d.fail(key+".name", "$1 to $9 stand for the stars in match, which has %d", stars)
		}
	}
}
