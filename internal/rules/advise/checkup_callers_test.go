package advise

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
)

func seenAs(user, impersonated string, requests int64) SeenCaller {
	class := func(name string) model.CallerClass {
		return model.CallerClass{Kind: model.PersonCaller, User: name, Name: name, Names: name}
	}
	return SeenCaller{model.CallerCount{Caller: &model.Caller{User: user, Impersonated: impersonated}, Requests: requests}, class(user), class(impersonated)}
}

func TestOnlyAGatewayIsSuggestedAsAProxy(t *testing.T) {
	c := Checkup{Config: &model.Config{Proxies: []string{"listed"}}, Callers: []SeenCaller{
		seenAs("gateway", "ann", 5), seenAs("gateway", "bob", 5), seenAs("gateway", "", 3), seenAs("listed", "ann", 5),
		seenAs("deployer", "ann", 1), seenAs("deployer", "", 50), seenAs("dana@example.com", "admin", 50),
	}}
	if got := fmt.Sprint(c.unlistedProxies()); got != "[gateway]" {
		t.Errorf("got %s", got)
	}
}

func TestNamesThatLookGeneratedAreSuggestedForJoining(t *testing.T) {
	for names, want := range map[string]string{
		"ci-run-1041 ci-run-1042 ci-run-1043":                            `callers: [{match: "ci-run-*", name: "ci-run"}]`,
		"job-7d9f8b6c5d-x7k2p job-7d9f8b6c5d-bq4zw job-5c4b9d7f66-mmm2d": `callers: [{match: "job-*", name: "job"}]`,
		"ci-run-1041 ci-run-1042":                                        "",
		"team-alpha team-bravo team-delta":                               "",
		"u-bcd24 u-fgh45 u-jkl67":                                        "",
		"known-1041 known-1042 known-1043":                               "",
	} {
		c := Checkup{Config: &model.Config{Callers: []model.CallerName{{Match: "known-*", Name: "known-$1"}}}}
		for name := range strings.FieldsSeq(names) {
			c.Callers = append(c.Callers, seenAs(name, "", 1))
		}
		if got := c.changingNames(); (len(got) == 0) != (want == "") || want != "" && !strings.HasSuffix(got[0].Advice, want) {
			t.Errorf("%s gives %+v, want %s", names, got, want)
		}
	}
}

func TestATargetForNoTeamIsNamed(t *testing.T) {
	settings := &model.Config{
		Owners: model.Owners{Label: "team", Rules: []model.OwnerRule{{Team: "rest"}}},
		Notify: []model.Target{{}, {Team: "rest"}, {Team: "growth"}, {Team: model.Platform}, {Team: "grwoth"}, {Team: "Growth"}},
	}
	got := Unmatched(settings, []Seen{{Labels: map[string]map[string]string{"a": {"team": "growth"}}}})
	if len(got) != 2 || !strings.HasPrefix(got[0].Error(), `notify[4].team: "grwoth" is no team`) || !strings.HasPrefix(got[1].Error(), `notify[5].team: "Growth" and "growth"`) {
		t.Errorf("got %v", got)
	}
}

func TestLabelsThatDifferOnlyInCaseAreNamed(t *testing.T) {
	settings := &model.Config{Owners: model.Owners{Label: "team"}, Teams: map[string]model.Team{"Growth": {}, "search": {}}}
	got := fmt.Sprint(Unmatched(settings, []Seen{{Labels: map[string]map[string]string{
		"a": {"team": "growth"}, "b": {"Team": "x"}, "c": {"team": "search"}, "d": {"team": "Search"},
	}}}))
	for _, want := range []string{`does not read the label "Team"`, `teams.Growth "Growth" and "growth"`, `owners.label "search" and "Search"`} {
		if !strings.Contains(got, want) {
			t.Errorf("%s lacks %s", got, want)
		}
	}
}
