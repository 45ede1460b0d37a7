package config

// describe gives a key and those under it the texts that an editor shows. A list's items go by the list's key.
func (s *schema) describe(key string, texts map[string]string) {
	s.Description = texts[key]
	if s.Items != nil {
		s = s.Items
	}
	for name, member := range s.Properties {
		member.describe(join(key, name), texts)
	}
	if member, ok := s.Others.(*schema); ok {
		member.describe(join(key, "*"), texts)
	}
}

// descriptions cover the sections, and the keys whose names leave something open.
func descriptions() map[string]string {
	return map[string]string{
		"currency":                  "An ISO 4217 code. The default is USD.",
		"timezone":                  "The IANA zone that days and months follow. The default is UTC.",
		"clusters":                  "Each cluster's bill, and how to reach it, by its name.",
		"clusters.*.bill":           "What the control plane costs. It is split by usage.",
		"bills.exchange_rates":      "What one unit of an export's currency is in the configured one.",
		"clusters.*.bill.items":     "What single drivers cost, on top of the part that is split by weight.",
		"clusters.*.bill.match":     "Rules that pick this control plane's rows of a billing export.",
		"clusters.*.bill.months":    "The invoices of single months, by YYYY-MM. They win over per_hour and per_month.",
		"clusters.*.bill.sampled":   "The log is a sample, whose hours stand for the whole month.",
		"clusters.*.rates":          "A price per unit for each driver, in place of splitting the bill.",
		"clusters.*.kubeconfig":     "A file with which to read the cluster's metrics, namespace labels and object counts.",
		"sources":                   "Log groups, buckets, subscriptions and topics to read audit events from.",
		"method":                    "Whether the bill's pools follow the measured CPU, or fixed weights.",
		"weights":                   "Your own weight for each driver's pool. Only the ratios matter.",
		"max_unit_price":            "The most that one unit of a driver may cost. The excess goes to (idle).",
		"owners":                    "Which team pays for what.",
		"owners.label":              "The key of the namespace label that names the team, where no rule or row matches. A list is tried in order.",
		"owners.file":               "A CSV or XLSX file with the columns Namespace and Team, for what no rule matches.",
		"teams.*.parent":            "What reports sum the team under.",
		"finance.fiscal_year_start": "The month in which years and quarters begin, such as April.",
		"owners.rules":              "The first that matches applies. Those with user or group are tried before the others.",
		"owners.rules.user":         "A person, IAM role or other external identity, never a service account. * stands for any text.",
		"owners.rules.group":        "Any group of such a caller. * stands for any text.",
		"owners.rules.namespace":    "One namespace or pattern with * and ?, or a bucket such as (platform). No list, and no regular expression.",
		"owners.rules.from":         "The first day on which the rule applies.",
		"owners.rules.until":        "The first day on which it no longer does.",
		"owners.rules.split":        "Teams and their percentages, which add up to 100, in place of team.",
		"teams":                     "Each team's cost centre, account and budget, by its name.",
		"teams.*.budget":            "For a month, over all clusters.",
		"finance":                   "Accounts, automatic closing, and how long closed months keep their requests.",
		"health":                    "The objectives of the health score, and their weights.",
		"gate":                      "The admission gate, which holds back deployments while the control plane is in trouble.",
		"findings.mute":             "Findings that are accepted, each with a reason.",
		"notify":                    "Where to send messages. A secret address is kept in a file or a variable.",
		"alerts":                    "What is large enough for a message.",
		"shared":                    "Operators that work for every namespace: a user, group:NAME or preset:NAME.",
		"proxies":                   "Callers whose impersonated user pays: a user, group:NAME or preset:NAME.",
		"callers":                   "Patterns that give one name to a caller whose name keeps changing.",
		"callers.name":              "The one name, in which $1 to $9 are what the stars matched. The default is the pattern.",
		"retention_days":            "Drops requests at this age, even if their month is not closed.",
		"platform":                  "Who pays for (platform): nobody, the teams in proportion to their cost, or the teams evenly.",
	}
}
