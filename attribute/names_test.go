package attribute_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kubetoll/kubetoll/attribute"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	sts = "arn:aws:sts::111122223333:assumed-role/"
	iam = "arn:aws:iam::111122223333:"
	sso = sts + "AWSReservedSSO_Admin_0123456789abcdef"
)

func TestStableNames(t *testing.T) {
	rules := model.Rules{Callers: []model.CallerName{
		{Match: account("*", "runner-*"), Name: "runner"},
		{Match: "jenkins:*:build-*", Name: "jenkins:$1"},
		{Match: sts + "shared/*-*", Name: "shared:$1"},
		{Match: sts + "legacy", Name: "billing-batch"},
		{Match: "bot-??-*"},
	}}
	for _, c := range []struct{ user, principal, name, component string }{
		{user: sts + "ci/run-1", name: sts + "ci"},
		{user: iam + "role/teams/ci", name: sts + "ci"},
		{"ci:1793700001", sts + "ci/1793700001", sts + "ci", ""},
		{"ci:1793700001", iam + "role/ci", sts + "ci", ""},
		{"key:AKIAIOSFODNN7EXAMPLE", iam + "user/dana", iam + "user/dana", ""},
		// The cluster's owner chose these.
		{"deployer", sts + "ci/1793700001", "deployer", ""},
		{"dana", iam + "user/dana", "dana", ""},
		// Sign-on names a session after its user.
		{user: sso + "/dana", name: sso + "/dana", component: sso},
		{user: sts + "okta/Dana@Example.com", name: sts + "okta/dana@example.com", component: sts + "okta"},
		{"admin:dana-example.com", sso + "/dana@example.com", "admin:dana-example.com", ""},

		{user: "OIDC:Dana@Example.com", name: "OIDC:dana@example.com"},
		{user: "0A1B2C3D-0000-4000-8000-00000000000F", name: "0a1b2c3d-0000-4000-8000-00000000000f"},
		{user: "Dana", name: "Dana"},
		{user: "gitlab:ci_job:7", name: "gitlab:ci_job:7"}, // No group names its project.
		{user: "gh:repo:acme/shop:ref:refs/tags/v1.2", name: "gh:repo:acme/shop"},
		{user: "repo:acme/shop:pull_request", name: "repo:acme/shop"},
		{user: "repo:acme/shop:environment:prod", name: "repo:acme/shop:environment:prod"},
		{user: "organization:acme:project:web:workspace:prod:run_phase:plan", name: "organization:acme:project:web:workspace:prod"},

		{user: account("crossplane-system", "provider-aws-s3-0a1b2c3d4e5f"), name: account("crossplane-system", "provider-aws-s3"), component: "provider-aws-s3"},
		{user: account("istio-system", "istiod-1-24-2"), name: account("istio-system", "istiod"), component: "istiod"},
		{user: account("web", "tenant-0a1b2c3d4e5f"), name: account("web", "tenant-0a1b2c3d4e5f"), component: "tenant-0a1b2c3d4e5f"},
		{user: kubelet, name: kubelet, component: "kubelet"},

		{user: account("web", "runner-x7k2p"), name: account("web", "runner"), component: "runner"},
		{user: account("shop", "runner-x7k2p"), name: account("shop", "runner"), component: "runner"},
		{user: "jenkins:käse/main:build-17", name: "jenkins:käse/main"},
		{user: sts + "shared/search-17-a", name: "shared:search"},
		{"legacy:99", sts + "legacy/99", "billing-batch", ""},
		{user: "bot-eu-17", name: "bot-??-*"},
	} {
		var w world
		w.rules = rules
		caller := &model.Caller{User: c.user, Principal: c.principal}
		w.call(0, "", "get", "pods web/a").Caller = caller
		row := w.usage()[0]
		if c.component == "" {
			c.component = c.name
		}
		if row.Caller == "" {
			row.Caller = row.User
		}
		equal(t, c.user+": user, caller, cause and component", []string{row.User, row.Caller, row.Cause, row.Component}, []string{c.user, c.name, c.name, c.component})
	}
}

func TestPatternsMatchEachOfACallersNames(t *testing.T) {
	session, mapped := &model.Caller{User: sts + "ci/run-1"}, &model.Caller{User: "ci:17", Principal: sts + "ci/17"}
	fixed, person := &model.Caller{User: "deployer", Principal: sts + "ci/17"}, &model.Caller{User: "Dana@Example.com", Principal: "0a1b2c3d-0000-4000-8000-00000000000f"}
	role := []*model.Caller{session, mapped, fixed}
	for pattern, want := range map[string][]*model.Caller{
		sts + "ci": role, sts + "ci/*": role, iam + "role/ci": role, iam + "role/teams/web/ci": role, "arn:aws:iam::*:role/c*": role, "*:role/ci": role,
		sts + "ci/run-?": {session}, "ci:*": {mapped}, "deployer": {fixed},
		"dana@example.com": {person}, "*@EXAMPLE.COM": {person}, "0A1B2C3D-0000-4000-8000-00000000000F": {person},
		iam + "role/c": nil, iam + "role/teams/*": nil, "arn:aws:iam::999922223333:role/ci": nil, iam + "user/ci": nil, "Deployer": nil,
	} {
		var byRule, byShared []*model.Caller
		for _, caller := range append(role, person) {
			var w world
			w.call(0, "", "get", "pods web/a").Caller = caller
			if rule := (model.OwnerRule{User: pattern}); rule.Matches(w.usage()[0].Payer) {
				byRule = append(byRule, caller)
			}
			if attribute.Classify(model.Rules{Shared: []string{pattern}}, caller).Kind == model.SharedCaller {
				byShared = append(byShared, caller)
			}
		}
		equal(t, "an owner rule for "+pattern, byRule, want)
		equal(t, "shared: "+pattern, byShared, want)
	}
}

func TestTheFirstReleasesUsageKeepsItsOwners(t *testing.T) {
	for _, rule := range []model.OwnerRule{{User: "dana@example.com"}, {Group: "sre@example.com"}} {
		var w world
		w.call(0, "", "get", "pods web/a").Caller = &model.Caller{User: "Dana@Example.com", Groups: []string{"SRE@example.com"}}
		stored := model.Payer{Namespace: "web", Subject: "Dana@Example.com", Groups: "SRE@example.com"}
		equal(t, fmt.Sprint(rule, " on new and on old usage"), []bool{rule.Matches(w.usage()[0].Payer), rule.Matches(stored)}, []bool{true, false})
	}
}

// sessionForms make a caller from who it is, in two parts, and from a number that changes with each session.
func sessionForms() map[string]func(place, who string, session uint64) model.Caller {
	role := func(place, who string, session uint64) string {
		return fmt.Sprintf("arn:aws:sts::%s:assumed-role/%s/%d", place, who, session)
	}
	return map[string]func(place, who string, session uint64) model.Caller{
		"an assumed role": func(place, who string, n uint64) model.Caller { return model.Caller{User: role(place, who, n)} },
		"a template that names no role": func(place, who string, n uint64) model.Caller {
			return model.Caller{User: fmt.Sprint("admin:", n), Principal: role(place, who, n)}
		},
		"an access key": func(place, who string, n uint64) model.Caller {
			return model.Caller{User: fmt.Sprintf("ASIA%016X", n), Principal: "arn:aws:iam::" + place + ":user/" + who}
		},
		"a GitLab job": func(place, who string, n uint64) model.Caller {
			return model.Caller{User: "agent", Impersonated: fmt.Sprint("gitlab:ci_job:", n), ImpersonatedGroups: []string{"gitlab:ci_job", "gitlab:project:" + place + "/" + who}}
		},
		"a GitHub workflow": func(place, who string, n uint64) model.Caller {
			return model.Caller{User: fmt.Sprintf("repo:%s/%s:ref:refs/tags/%d", place, who, n)}
		},
		"a Buildkite job": func(place, who string, n uint64) model.Caller {
			return model.Caller{User: fmt.Sprintf("organization:%s:pipeline:%s:ref:refs/heads/main:commit:%x:step:a", place, who, n)}
		},
		"a CircleCI job": func(place, who string, n uint64) model.Caller {
			return model.Caller{User: fmt.Sprintf("org/%s/project/p/user/u/vcs-origin/github.com/acme/%s/vcs-ref/refs/heads/%d", place, who, n)}
		},
		"a Bitbucket step": func(place, who string, n uint64) model.Caller {
			return model.Caller{User: fmt.Sprintf("bb:{%s}:{%s}:{0a1b2c3d-0000-4000-8000-%012x}", place, who, n)}
		},
		"a Crossplane revision": func(place, who string, n uint64) model.Caller {
			return model.Caller{User: account("n"+place, fmt.Sprintf("provider-%s-%012x", who, n))}
		},
		"a Vault lease": func(place, who string, n uint64) model.Caller {
			return model.Caller{User: account("n"+place, fmt.Sprintf("v-token-%s-%d-%024x", who, 1793700000+n%1e6, n))}
		},
		"a configured pattern": func(place, who string, n uint64) model.Caller {
			return model.Caller{User: account("n"+place, fmt.Sprintf("job.%s.%d", who, n))}
		},
	}
}

func TestSessionsOfOneCallerMergeAndDifferentCallersNeverDo(t *testing.T) {
	rules := model.Rules{Proxies: []string{"agent"}, Callers: []model.CallerName{{Match: account("*", "job.*.*"), Name: "job.$2"}}}
	// Few and similar names, some of which look generated, so that near misses are common.
	places := rapid.SampledFrom([]string{"111122223333", "111122223334"})
	names := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"ci", "1", "17", "x7k2p", "0a1b2c3d4e5f"}), 1, 2), func(words []string) string {
		return strings.Join(words, "-")
	})
	sessions := rapid.OneOf(rapid.Uint64Range(0, 20), rapid.Uint64Range(0, 1<<48-1))
	for name, form := range sessionForms() {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			callerOf := map[[2]string]string{}
			whoIs := map[string][2]string{}
			for range 12 {
				who := [2]string{places.Draw(t, "place"), names.Draw(t, "who")}
				caller := form(who[0], who[1], sessions.Draw(t, "session"))
				got := attribute.Classify(rules, &caller).Name
				if earlier, seen := callerOf[who]; seen && earlier != got {
					t.Fatalf("%v is both %s and %s", who, earlier, got)
				}
				if other, seen := whoIs[got]; seen && other != who {
					t.Fatalf("%v and %v are both %s", who, other, got)
				}
				callerOf[who], whoIs[got] = got, who
			}
		}))
	}
}

func TestAccountsThatOnlyLookGeneratedStayApart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringMatching(`(app|shard|u|tenant)-([0-9a-f]{12}|[b-z0-9]{5}|[0-9]{10})`).Draw(t, "name")
		for _, user := range []string{name, account("web", name), iam + "user/" + name} {
			if got := attribute.Classify(model.Rules{}, &model.Caller{User: user}).Name; got != user {
				t.Fatalf("%s became %s", user, got)
			}
		}
	})
}
