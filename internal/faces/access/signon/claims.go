package signon

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// claims are what a provider says of a person.
type claims map[string]json.RawMessage

// texts reads a claim that is a text or a list of them. A name with dots is tried whole first, since it may be an address.
func (c claims) texts(name string) []string {
	value, found := c[name]
	if outer, inner, nested := strings.Cut(name, "."); !found && nested {
		var object claims
		if json.Unmarshal(c[outer], &object) != nil {
			return nil
		}
		return object.texts(inner)
	}
	var one string
	if json.Unmarshal(value, &one) == nil && one != "" {
		return []string{one}
	}
	var many []string
	if json.Unmarshal(value, &many) != nil {
		return nil
	}
	return many
}

func (c claims) name() string {
	return cmp.Or(slices.Concat(c.texts("email"), c.texts("preferred_username"), c.texts("name"), c.texts("sub"))...)
}

func (c claims) groups(s *Settings) (groups []string) {
	for _, name := range s.Claims {
		// With many providers, anyone can put any address on their account.
		if name != "email" || strings.Trim(string(c["email_verified"]), `"`) == "true" {
			groups = append(groups, c.texts(name)...)
		}
	}
	return groups
}

// withheld reports whether the provider left the groups out because they are too many, as Entra ID does.
func (c claims) withheld() bool {
	return len(c.texts("_claim_names.groups")) > 0 || c["hasgroups"] != nil
}
