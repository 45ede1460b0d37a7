package model

import (
	"slices"
	"strconv"
	"strings"
)

// ServiceAccountPrefix begins the user name of a service account, before its namespace and its own name.
const ServiceAccountPrefix = "system:serviceaccount:"

// CallerName gives the users that a pattern matches one name.
type CallerName struct {
	Match string `json:"match"`
	// Name may hold $1 to $9 for what the pattern's stars matched. If it is empty, the pattern is the name.
	Name string `json:"name,omitempty"`
}

// Of returns the name that a user gets, if the pattern matches it. A service account keeps its namespace.
func (c CallerName) Of(user string) (name string, matched bool) {
	glob := c.Match
	if !MatchGlob(glob, user) {
		if !MatchName(glob, user) {
			return "", false
		}
		glob, user = strings.ToLower(glob), strings.ToLower(user)
	}
	if name = c.Name; name == "" {
		name = c.Match
	} else if strings.Contains(name, "$") {
		var pairs []string
		for i, text := range starred(glob, user) {
			pairs = append(pairs, "$"+strconv.Itoa(i+1), text)
		}
		name = strings.NewReplacer(pairs...).Replace(name)
	}
	if strings.HasPrefix(user, ServiceAccountPrefix) {
		name = user[:strings.LastIndexByte(user, ':')+1] + name[strings.LastIndexByte(name, ':')+1:]
	}
	return name, name != ""
}

// MatchName is MatchGlob for a user or a group. E-mail addresses and object IDs match in any case.
func MatchName(glob, name string) bool {
	return MatchGlob(glob, name) || Caseless(name) != "" && MatchGlob(strings.ToLower(glob), strings.ToLower(name))
}

// Caseless returns the e-mail address or object ID that a name ends in, after any prefix of its issuer.
func Caseless(name string) string {
	tail := name[strings.LastIndexAny(name, ":#/|")+1:]
	if at := strings.IndexByte(tail, '@'); at > 0 && strings.Contains(tail[at:], ".") {
		return tail
	}
	if len(tail) == 36 && MatchGlob("????????-????-????-????-????????????", tail) && strings.Trim(tail, "-0123456789abcdefABCDEF") == "" {
		return tail
	}
	return ""
}

// MatchUser reports whether a pattern matches any of a caller's names, which line feeds divide.
// An IAM role matches as STS writes it, and as IAM does.
func MatchUser(glob, names string) bool {
	for name := range strings.SplitSeq(names, "\n") {
		if MatchName(glob, name) {
			return true
		}
		account, role, found := strings.Cut(name, assumedRole)
		if found && !strings.Contains(role, "/") && (MatchGlob(glob, name+"/") ||
			MatchGlob(withoutRolePath(glob), strings.Replace(account, ":sts::", ":iam::", 1)+iamRole+role)) {
			return true
		}
	}
	return false
}

const assumedRole, iamRole = ":assumed-role/", ":role/"

// withoutRolePath drops what no audit log holds, unless the path is all that tells the roles from others.
func withoutRolePath(glob string) string {
	account, path, found := strings.Cut(glob, iamRole)
	role := path[strings.LastIndexByte(path, '/')+1:]
	if !found || strings.Trim(role, "*") == "" {
		return glob
	}
	return account + iamRole + role
}

// RoleOf reads the ARN of an IAM role or of one of its sessions. The role is arn:aws:sts::ACCOUNT:assumed-role/NAME for
// both, and empty for any other text.
func RoleOf(arn string) (role, session string) {
	if !strings.Contains(arn, "arn:aws") {
		return "", ""
	}
	if account, rest, found := strings.Cut(arn, assumedRole); found {
		name, session, _ := strings.Cut(rest, "/")
		return arn[:len(account)+len(assumedRole)+len(name)], session
	}
	if account, path, found := strings.Cut(arn, iamRole); found {
		return strings.Replace(account, ":iam::", ":sts::", 1) + assumedRole + path[strings.LastIndexByte(path, '/')+1:], ""
	}
	return "", ""
}

// MatchCaller matches an entry of shared or proxies: a pattern over a caller's names, or over its groups after "group:".
func MatchCaller(pattern, names string, groups []string) bool {
	glob, overGroups := strings.CutPrefix(pattern, "group:")
	if !overGroups {
		return MatchUser(glob, names)
	}
	for _, group := range groups {
		if MatchName(glob, group) {
			return true
		}
	}
	return false
}

// Matches reports whether a payer meets the rule's conditions on user, group and namespace.
func (r *OwnerRule) Matches(payer Payer) bool {
	matchUser, matchGroup := MatchUser, MatchName
	// The first release's usage is matched as it was, so that an upgrade corrects no closed month.
	if !strings.HasSuffix(payer.Subject, "\n") {
		matchUser, matchGroup = MatchGlob, MatchGlob
	}
	inGroup := func(group string) bool { return group != "" && matchGroup(r.Group, group) }
	switch {
	case r.Personal() && payer.Subject == "":
		return false
	case r.User != "" && !matchUser(r.User, payer.Subject):
		return false
	case r.Group != "" && !slices.ContainsFunc(strings.Split(payer.Groups, "\n"), inGroup):
		return false
	case r.Personal() && r.Namespace == "":
		return true
	case IsBucket(payer.Namespace):
		// What has no owner does not go to whoever has a catch-all rule.
		return r.Namespace == payer.Namespace
	}
	return r.Namespace == "" || MatchGlob(r.Namespace, payer.Namespace)
}
