package invoice

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// subject is whose cost some rows are. One that has neither an origin nor a cluster names no cluster.
type subject struct {
	// origin is the managed cluster that the rows name. Otherwise it has at most a provider and an account.
	origin model.Origin
	// cluster is set if its rule picked the rows, and rival if another's did too.
	cluster, rival string
	// meter is what nameless rows are for. It is empty for their credits, which the account's clusters share.
	meter string
	tax   bool
}

// rule is a BillMatch, ready for rows.
type rule struct {
	cluster                  string
	resource, account, meter string
	tags                     [][2]string
	driver                   model.Driver
}

// rulesOf ignores letter case, which Azure changes from row to row.
func rulesOf(config *model.Config) (rules []rule) {
	for _, cluster := range slices.Sorted(maps.Keys(config.Clusters)) {
		for _, match := range config.Clusters[cluster].Bill.Match {
			next := rule{cluster, strings.ToLower(match.ResourceID), strings.ToLower(match.Account), strings.ToLower(match.Meter), nil, match.Driver}
			for _, key := range slices.Sorted(maps.Keys(match.Tags)) {
				next.tags = append(next.tags, [2]string{bare(key), strings.ToLower(match.Tags[key])})
			}
			rules = append(rules, next)
		}
	}
	return rules
}

func (u *rule) picks(r *row) (bool, error) {
	fits := func(glob, text string) bool {
		return glob == "" || text != "" && model.MatchGlob(glob, strings.ToLower(text))
	}
	if !fits(u.resource, r.text(resourceField)) || !fits(u.account, r.account()) ||
		!fits(u.meter, r.text(meterField)) && !fits(u.meter, r.text(descriptionField)) {
		return false, nil
	}
	for _, tag := range u.tags {
		if value, err := r.tag(tag[0]); err != nil || value == "" || !fits(tag[1], value) {
			return false, err
		}
	}
	return true, nil
}

// account drops the path that FOCUS gives a subscription or a project.
func (r *row) account() string {
	account := r.text(accountField)
	return account[strings.LastIndexByte(account, '/')+1:]
}

// claim is what a row counts as. Its kind is empty if the row is no control plane's.
type claim struct {
	subject
	kind   model.CostKind
	driver model.Driver
}

// claimOf tries the rules first, which so overrule what a row says of itself.
func claimOf(r *row, m meter, charge chargeType, rules []rule) (found claim, err error) {
	if charge == taxCharge {
		if m.provider != "" {
			found = claim{subject{origin: model.Origin{Provider: m.provider}, tax: true}, model.FeeCost, ""}
		}
		return found, nil
	}
	for i := range rules {
		switch picked, err := rules[i].picks(r); {
		case err != nil:
			return found, err
		case !picked || found.cluster == rules[i].cluster:
		case found.cluster != "":
			found.rival = rules[i].cluster
		default:
			if found.cluster, found.kind = rules[i].cluster, m.part; m.provider != "" && m.plane != "" {
				found.kind = m.plane
			}
			found.driver = cmp.Or(rules[i].driver, driverOf(found.kind))
		}
	}
	if found.cluster != "" {
		return found, nil
	}
	found, err = managedClaim(r, m, charge)
	found.driver = driverOf(found.kind)
	return found, err
}

func managedClaim(r *row, m meter, charge chargeType) (claim, error) {
	resource := r.text(resourceField)
	if m.provider != "" && m.plane == "" || m.provider == "" && !hasAny(resource, "luster", "LUSTER") {
		return claim{}, nil
	}
	origin, err := model.ParseOrigin(resource)
	isLogGroup := strings.Contains(resource, "/aws/eks/")
	switch {
	case err != nil && m.provider == "", isLogGroup && m.searches:
		return claim{}, nil
	case err != nil:
		return unparsedClaim(r, m, charge)
	case origin.Provider == model.GKE && strings.Trim(origin.Account, "0123456789") == "":
		// Resource names have the project's number, and logs its ID.
		if origin.Account = r.account(); strings.Trim(origin.Account, "0123456789") == "" {
			origin.Account = ""
		}
	}
	switch {
	case isLogGroup, m.provider == "" && m.part == model.LogCost:
		return claim{subject: subject{origin: origin}, kind: model.LogCost}, nil
	case m.provider != "" || m.named || r.text(serviceField) == "":
		return claim{subject: subject{origin: origin}, kind: m.plane}, nil
	}
	// Other services, such as those for security, bill under a cluster's ID too.
	return claim{}, nil
}

// unparsedClaim is for a managed service's row whose resource is not a cluster's whole ID.
func unparsedClaim(r *row, m meter, charge chargeType) (claim, error) {
	found, resource := claim{kind: m.plane}, r.text(resourceField)
	found.origin = model.Origin{Provider: m.provider, Account: strings.ToLower(r.account())}
	if m.provider == model.GKE {
		name, nameErr := r.tag("googk8sclustername")
		place, placeErr := r.tag("googk8sclusterlocation")
		if err := cmp.Or(nameErr, placeErr); err != nil {
			return found, err
		}
		found.origin.Name, found.origin.Place = name, place
	}
	if found.origin.Name == "" && m.named {
		found.origin.Name = resource[strings.LastIndexByte(resource, '/')+1:]
	}
	if found.origin.Name == "" && (charge != creditCharge || resource != "") {
		found.meter = cmp.Or(r.text(meterField), r.text(descriptionField), r.text(serviceField))
	}
	return found, nil
}

// clone lets go of the row that the texts are parts of.
func (s subject) clone() subject {
	s.origin.Account, s.origin.Place, s.origin.Name = strings.Clone(s.origin.Account), strings.Clone(s.origin.Place), strings.Clone(s.origin.Name)
	s.meter = strings.Clone(s.meter)
	return s
}

func (s subject) isSharedCredit() bool {
	return s.cluster == "" && s.origin.Name == "" && s.meter == "" && !s.tax
}

func (s subject) String() string {
	provider := strings.ToUpper(string(s.origin.Provider))
	switch {
	case s.cluster != "":
		return "rows picked for " + s.cluster
	case s.origin.Name != "":
		return s.origin.String()
	case s.tax:
		return provider + " tax"
	case s.origin.Account != "":
		return cmp.Or(s.meter, provider+" credits") + " in " + s.origin.Account
	}
	return cmp.Or(s.meter, provider+" credits")
}
