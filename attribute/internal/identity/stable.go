package identity

import (
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// The functions here drop the part of a name that changes with a session, a job or a revision. They drop only what a known
// product is known to put there: a suffix that merely looks generated may be all that tells two callers apart.

// stableAccount takes a service account's own name.
func stableAccount(namespace, name string) string {
	stem, suffix := cutSuffix(name)
	switch {
	case len(suffix) == 12 && onlyOf(suffix, digits+"abcdef") && crossplanePackage(namespace, stem):
		return stem
	case strings.HasSuffix(namespace, "istio-system") && strings.HasPrefix(name, "istiod-"):
		return "istiod"
	case namespace == "cattle-system" && strings.HasPrefix(stem, "pod-impersonation-") && len(suffix) == 5:
		return stem
	case strings.HasPrefix(name, "v-") && len(suffix) == 24: // Vault makes one for each lease: v-CALLER-ROLE-TIME-RANDOM.
		if lessee, issued := cutSuffix(stem); len(issued) == 10 && onlyOf(issued, digits) {
			return lessee
		}
	}
	return name
}

func crossplanePackage(namespace, name string) bool {
	return strings.Contains(namespace, "crossplane") || namespace == "upbound-system" ||
		strings.HasPrefix(name, "provider-") || strings.HasPrefix(name, "upbound-provider-") || strings.HasPrefix(name, "crossplane-contrib-")
}

// stableExternal takes the name of anyone but a service account.
func stableExternal(user string, groups []string, principal string) string {
	if role, session := model.RoleOf(user); role != "" {
		if !namesAPerson(role, session) {
			return role
		}
	} else if name := mappedPrincipal(user, principal); name != "" {
		return name
	}
	if job, ok := strings.CutPrefix(user, "gitlab:ci_job:"); ok && onlyOf(job, digits) {
		for _, group := range groups {
			if strings.HasPrefix(group, "gitlab:project:") {
				return group
			}
		}
	}
	for _, claim := range jobClaims() {
		if before, rest, found := strings.Cut(user, claim.pipeline); found && (before == "" || !onlyOf(before[len(before)-1:], letters)) {
			if name, _, found := strings.Cut(rest, claim.job); found && !strings.Contains(name, ":") {
				return user[:len(before)+len(claim.pipeline)+len(name)]
			}
		}
	}
	// Bitbucket's subject is {REPOSITORY}:{STEP}, with any {ENVIRONMENT} between them.
	if step := strings.LastIndex(user, "}:{"); step >= 0 && strings.HasSuffix(user, "}") && model.Caseless(user[step+3:len(user)-1]) != "" {
		return user[:step+1]
	}
	caseless := model.Caseless(user)
	if lower := strings.ToLower(caseless); lower != caseless {
		return user[:len(user)-len(caseless)] + lower
	}
	return user
}

// jobClaim is the layout of a CI system's OIDC subject: the pipeline's name follows one marker, and the job begins at another.
type jobClaim struct{ pipeline, job string }

func jobClaims() [7]jobClaim {
	return [...]jobClaim{
		{"repo:", ":ref:"}, {"repo:", ":pull_request"}, // GitHub Actions
		{"project_path:", ":ref_type:"}, // GitLab
		{"pipeline:", ":ref:"},          // Buildkite
		{"vcs-origin/", "/vcs-ref/"},    // CircleCI
		{"workspace:", ":run_phase:"},   // HCP Terraform
		{"stack:", ":run_type:"},        // Spacelift
	}
}

// mappedPrincipal returns the IAM principal behind a name that a template of aws-auth or of an access entry has made
// from a session or an access key. It is empty for a fixed name, which the cluster's owner chose.
func mappedPrincipal(user, principal string) string {
	role, session := model.RoleOf(principal)
	switch {
	case role == "" && strings.HasPrefix(principal, "arn:aws") && holdsAccessKey(user):
		return principal
	case role != "" && holdsAccessKey(user) && namesAPerson(role, session):
		return principal
	case role != "" && holdsAccessKey(user), role != "" && !namesAPerson(role, session) && strings.Contains(user, session):
		return role
	}
	return ""
}

// namesAPerson tells the sessions that single sign-on names after their user. Those of one role are different people.
func namesAPerson(role, session string) bool {
	return strings.Contains(session, "@") || strings.Contains(role, "/AWSReservedSSO_")
}

func holdsAccessKey(user string) bool {
	for _, prefix := range [...]string{"AKIA", "ASIA"} {
		if _, key, found := strings.Cut(user, prefix); found && len(key) >= 16 && onlyOf(key[:16], digits+capitals) {
			return true
		}
	}
	return false
}

const (
	digits   = "0123456789"
	capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	letters  = capitals + "abcdefghijklmnopqrstuvwxyz"
)

func onlyOf(text, alphabet string) bool { return text != "" && strings.Trim(text, alphabet) == "" }

func cutSuffix(name string) (stem, suffix string) {
	if at := strings.LastIndexByte(name, '-'); at > 0 {
		return name[:at], name[at+1:]
	}
	return name, ""
}
