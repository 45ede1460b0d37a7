package store

import (
	"fmt"
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

// The positions in the packed columns stand in packing.go, and again wherever SQL takes those apart.
func TestSQLFindsEachPackedFieldWhereGoPutIt(t *testing.T) {
	t.Parallel()
	s := openStore(t, testbed.ClickHouse(t))
	request := plainRequest("id", "alice", "list", noon)
	request.Caller = &model.Caller{
		User: "alice", UserAgent: "helm/3 (linux)", Groups: []string{"dev", "ops"}, Node: "n1", Impersonated: "bob", ImpersonatedGroups: []string{"qa"},
		Principal: "arn:aws:iam::1:user/alice",
	}
	request.Call = &model.Call{
		Verb: "list", Group: "apps", Version: "v2", Resource: "jobs", Subresource: "status", Path: "/p", RemovedIn: "1.40",
		Limit: 500, Traits: model.DryRun | model.Deprecated,
	}
	request.LabelSelector, request.FieldSelector, request.Owner = "label", "field", "owner"
	writeRequests(t, s, request)

	view := textOf(t, s, `SELECT concatWithSeparator(' ', user_agent, toString(groups), node, impersonated_user, verb, api_group, api_version,
		resource, path, toString((page_limit, dry_run, deprecated)), label_selector, field_selector, owner) FROM requests`)
	if want := "helm/3 (linux) ['dev','ops'] n1 bob list apps v2 jobs.apps/status /p (500,true,true) label field owner"; view != want {
		t.Errorf("the requests view gives %s, want %s", view, want)
	}
	for name, want := range map[string]string{
		"impersonated": "bob", "client": "helm", "collection": "apps\x00v2\x00jobs\x00", "limit": "500", "traits": fmt.Sprint(uint16(request.Call.Traits)),
	} {
		expression, err := s.render(name, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := textOf(t, s, "SELECT toString("+expression+") FROM request_facts"); got != want {
			t.Errorf("%s gives %q, want %q", name, got, want)
		}
	}
	var answered string
	err := s.conn.QueryRow(t.Context(), "SELECT concatWithSeparator(' ', verb, api_group, resource, subresource, path) FROM ("+answeredCalls+")",
		"prod", int64(noon), int64(noon+model.Hour)).Scan(&answered)
	if want := "list apps jobs status /p"; err != nil || answered != want {
		t.Errorf("answeredCalls gives %q and %v, want %q", answered, err, want)
	}
}
