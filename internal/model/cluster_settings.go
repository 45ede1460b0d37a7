package model

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// IsClusterPattern tells a key of Config.Clusters that gives defaults from one that names a cluster.
func IsClusterPattern(key string) bool { return strings.ContainsAny(key, "*?") }

// Cluster returns a cluster's settings, with its imported bills.
func (c *Config) Cluster(name string) Cluster {
	settings, named := c.Clusters[name]
	if !named && name != "" {
		settings = c.withDefaults(settings, c.patternsOf(name))
	}
	if invoices := c.Invoices[name]; invoices != nil {
		settings.Bill.Invoices = invoices
	}
	return settings
}

// Knows reports whether the configuration names a cluster or has a pattern for it, or its bill was imported.
func (c *Config) Knows(cluster string) bool {
	_, named := c.Clusters[cluster]
	return named || c.Invoices[cluster] != nil || len(c.patternsOf(cluster)) > 0
}

// ClusterNames lists the clusters that the configuration names, and those with an imported bill.
func (c *Config) ClusterNames() []string {
	names := slices.AppendSeq(c.configuredClusters(), maps.Keys(c.Invoices))
	slices.Sort(names)
	return slices.Compact(names)
}

func (c *Config) configuredClusters() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Clusters)), IsClusterPattern)
}

// ApplyPatterns gives the named clusters their patterns' defaults, once the file is read.
func (c *Config) ApplyPatterns() {
	patterns := c.patternsOf("")
	for _, name := range c.configuredClusters() {
		own := slices.DeleteFunc(slices.Clone(patterns), func(pattern string) bool { return !MatchGlob(pattern, name) })
		c.Clusters[name] = c.withDefaults(c.Clusters[name], own)
	}
}

// patternsOf lists the patterns that match a name, or all for none. The one that spells out most comes first.
func (c *Config) patternsOf(name string) (patterns []string) {
	for key := range c.Clusters {
		if IsClusterPattern(key) && (name == "" || MatchGlob(key, name)) {
			patterns = append(patterns, key)
		}
	}
	spelt := func(pattern string) int { return len(pattern) - strings.Count(pattern, "*") }
	slices.SortFunc(patterns, func(a, b string) int { return cmp.Or(spelt(b)-spelt(a), cmp.Compare(a, b)) })
	return patterns
}

// withDefaults fills in each price that a cluster leaves out.
func (c *Config) withDefaults(own Cluster, patterns []string) Cluster {
	for _, pattern := range patterns {
		defaults, bill := c.Clusters[pattern], &own.Bill
		// Rates would take the place of the cluster's own bill.
		if len(own.Rates) > 0 || bill.PerHour == nil && bill.PerMonth == nil && len(bill.Months) == 0 {
			own.Rates = laidOver(own.Rates, defaults.Rates)
		}
		if bill.PerHour == nil && bill.PerMonth == nil {
			bill.PerHour, bill.PerMonth = defaults.Bill.PerHour, defaults.Bill.PerMonth
		}
		bill.Months, bill.Items = laidOver(bill.Months, defaults.Bill.Months), laidOver(bill.Items, defaults.Bill.Items)
		bill.Sampled = bill.Sampled || defaults.Bill.Sampled
		own.Weights = laidOver(own.Weights, defaults.Weights)
	}
	return own
}

// laidOver changes neither map.
func laidOver[M ~map[K]V, K comparable, V any](own, defaults M) M {
	if len(defaults) == 0 {
		return own
	}
	both := maps.Clone(defaults)
	maps.Copy(both, own)
	return both
}
