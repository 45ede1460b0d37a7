package store

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

// noon is 2025-03-14T12:00:00Z.
const noon = 1741953600 * model.Second

func plainRequest(id, user, verb string, received model.Micros) model.Request {
	return model.Request{
		ID: model.ParseAuditID([]byte(id)), Received: received, Ended: received, Stage: model.ResponseComplete, Code: 200,
		Caller: &model.Caller{User: user}, Call: &model.Call{Verb: verb, Resource: "pods"},
	}
}

func writeRequests(t *testing.T, s *Store, requests ...model.Request) {
	t.Helper()
	if err := s.Write(t.Context(), model.Batch{Cluster: "prod", Requests: requests}); err != nil {
		t.Fatal(err)
	}
}

type reading func(context.Context, model.Interval, func(*model.Request)) error

func collect(t *testing.T, read reading, hour model.Micros) (requests []model.Request) {
	t.Helper()
	if err := read(t.Context(), model.Interval{From: hour, To: hour + model.Hour}, func(r *model.Request) { requests = append(requests, *r) }); err != nil {
		t.Fatal(err)
	}
	return requests
}

func TestARequestComesBackAsWritten(t *testing.T) {
	want := model.Request{
		ID: model.ParseAuditID([]byte("chosen-by-a-client")), Received: noon + 1, Ended: noon + 2501,
		Caller: &model.Caller{
			User: "o'brien\"; --\t团队\\", Groups: []string{"sre", "a,b"}, Node: "node-1",
			Impersonated: "alice", ImpersonatedGroups: []string{"dev"}, UserAgent: "kubectl/v1.34 ?@from",
		},
		Call: &model.Call{
			Verb: "patch", Group: "apps", Version: "v1", Resource: "deployments", Subresource: "scale",
			RemovedIn: "1.40", Limit: 500, Traits: model.DryRun | model.NamedInPath,
		},
		Namespace: "web", Name: "shop", LabelSelector: "app=shop", FieldSelector: "a=b", Owner: "Rollout/shop",
		RequestBytes: 12, ResponseBytes: 3400, WaitedMicros: 700, Code: 409, Stage: model.Panic, Flaws: model.Truncated,
	}
	eachProtocol(t, func(t *testing.T, s *Store) {
		writeRequests(t, s, want)
		if diff := cmp.Diff([]model.Request{want}, collect(t, s.Requests("prod").Calls, noon)); diff != "" {
			t.Error(diff)
		}
		got := textOf(t, s, `SELECT concatWithSeparator('|', toString(received_at), toString(ended_at), audit_id, stage, user,
			toString(groups), impersonated_user, node, user_agent, verb, resource, api_group, api_version, target_namespace, name, owner,
			label_selector, field_selector, toString((page_limit, dry_run, deprecated, code, logged_response_bytes, truncated))) FROM requests`)
		shown := "2025-03-14 12:00:00.000001|2025-03-14 12:00:00.002501|chosen-by-a-client|Panic|" + want.Caller.User +
			"|['sre','a,b']|alice|node-1|kubectl/v1.34 ?@from|patch|deployments.apps/scale|apps|v1|web|shop|Rollout/shop|app=shop|a=b|" +
			"(500,true,false,409,3400,true)"
		if got != shown {
			t.Errorf("the requests view shows\n%s\nwant\n%s", got, shown)
		}
	})
}

func TestRequestsAreReadOverAConnectionJustOpened(t *testing.T) {
	s := openStore(t, testbed.ClickHouseHTTP(t))
	writeRequests(t, s, plainRequest("1", "alice", "get", noon))
	for range s.conn.Stats().Idle {
		held, err := s.conn.QueryFormat(t.Context(), "TSV", "SELECT 1")
		if err != nil {
			t.Fatal(err)
		}
		defer held.Close()
	}
	if got := collect(t, s.Requests("prod").Calls, noon); len(got) != 1 {
		t.Errorf("got %d requests, want 1", len(got))
	}
}

func TestTheViewNamesResourcesAsReportsDo(t *testing.T) {
	s := openStore(t, testbed.ClickHouse(t))
	var want []string
	for i, call := range []model.Call{
		{Path: "/healthz"}, {Resource: "pods"}, {Resource: "pods", Subresource: "binding"},
		{Resource: "leases", Group: "coordination.k8s.io"}, {Resource: "jobs", Group: "batch", Subresource: "status"},
	} {
		request := plainRequest("0b5f1c3e-9d1a-4c57-8e2f-6a7b8c9d0e1f", "alice", "get", noon+model.Micros(i))
		request.Call = &call
		writeRequests(t, s, request)
		want = append(want, request.ID.String()+" "+call.ResourceName())
	}
	got := textOf(t, s, "SELECT arrayStringConcat(groupArray(line), ',') FROM (SELECT audit_id || ' ' || resource AS line FROM requests ORDER BY received_at)")
	if got != strings.Join(want, ",") {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheBestCopyWinsInAnyOrder(t *testing.T) {
	started := plainRequest("w", "alice", "watch", noon+59*model.Minute)
	started.Stage = model.ResponseStarted
	cut, whole := started, started
	cut.Stage, cut.Ended, cut.Flaws = model.ResponseComplete, noon+70*model.Minute, model.Truncated
	whole.Stage, whole.Ended = model.ResponseComplete, cut.Ended
	s := openStore(t, testbed.ClickHouse(t))
	for _, order := range [][]model.Request{{started, cut, whole}, {whole, cut, started}, {cut, whole, started, cut}} {
		mustExec(t, s, "TRUNCATE TABLE request_facts")
		for _, copied := range order {
			writeRequests(t, s, copied)
		}
		// The watch belongs to the hour of its start and to that of its end.
		for hour, want := range [][]model.Request{{whole}, {whole}, nil} {
			if diff := cmp.Diff(want, collect(t, s.Requests("prod").Watches, noon+model.Micros(hour)*model.Hour)); diff != "" {
				t.Errorf("hour %d: %s", hour, diff)
			}
		}
	}
}

func TestCopiesOfACallCountOnceBeforeAnyMerge(t *testing.T) {
	whole, other := plainRequest("reused", "alice", "get", noon), plainRequest("reused", "bob", "get", noon)
	cut, later := whole, plainRequest("reused", "alice", "get", noon+1)
	cut.Flaws = model.Truncated
	eachProtocol(t, func(t *testing.T, s *Store) {
		mustExec(t, s, "SYSTEM STOP MERGES request_facts")
		writeRequests(t, s, cut, later, whole, other, cut, later)
		if got := textOf(t, s, "SELECT toString((count(), countIf(truncated))) FROM requests"); got != "(3,0)" {
			t.Errorf("one part shows (requests, truncated) = %s", got)
		}
		writeRequests(t, s, other, cut)
		if diff := cmp.Diff([]model.Request{whole, other, later}, collect(t, s.Requests("prod").Calls, noon)); diff != "" {
			t.Error(diff)
		}
	})
}

// The rule for weak copies is written twice in SQL. Both must agree with its plain statement.
func TestWeakCopiesAreHiddenByBetterOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var copies []model.Request
	for i := range 600 {
		at := noon + model.Micros(random.IntN(4*60))*model.Minute + model.Micros(i)*model.Second/1000
		request := plainRequest(fmt.Sprint(random.IntN(80)), fmt.Sprint("user", random.IntN(2)), "get", at)
		request.Flaws = []model.Flaws{0, model.Relogged, model.Relogged, model.InferredTime | model.Truncated}[random.IntN(4)]
		copies = append(copies, request)
	}
	var want []string
	for _, c := range copies {
		hidden := c.Weak() && slices.ContainsFunc(copies, func(o model.Request) bool {
			near := max(o.Received-c.Received, c.Received-o.Received) < model.Hour+model.Second
			better := !o.Weak() || o.Rank() > c.Rank() || o.Rank() == c.Rank() && o.Received < c.Received
			return o.ID == c.ID && o.Caller.User == c.Caller.User && near && better
		})
		if !hidden {
			want = append(want, fmt.Sprint(c.Received))
		}
	}
	slices.Sort(want)
	s := openStore(t, testbed.ClickHouse(t))
	writeRequests(t, s, copies...)
	writeRequests(t, s, copies[:300]...)

	var read []string
	for hour, reader := noon, s.Requests("prod"); hour < noon+4*model.Hour; hour += model.Hour {
		for _, r := range append(collect(t, reader.Calls, hour), collect(t, reader.Weak, hour)...) {
			read = append(read, fmt.Sprint(r.Received))
		}
	}
	slices.Sort(read)
	shown := strings.Fields(textOf(t, s, "SELECT arrayStringConcat(arraySort(groupArray(toString(received))), ' ') FROM request_rows"))
	if len(want) == len(copies) || !slices.Equal(read, want) || !slices.Equal(shown, want) {
		t.Errorf("of %d copies %d should show; the reader gives %d and the view %d", len(copies), len(want), len(read), len(shown))
	}
}

func TestTheExtentIsFoundBehindSealedHoursAndInsideAPeriod(t *testing.T) {
	s := openStore(t, testbed.ClickHouse(t))
	times := []model.Micros{noon - 400*model.Day, noon + 5, noon + 50*model.Minute, noon + 3*model.Day, noon + 90*model.Day}
	for i, at := range times {
		writeRequests(t, s, plainRequest("1", "alice", []string{"get", "watch"}[i%2], at))
	}
	for _, sealed := range []model.Micros{times[0], times[4]} {
		if err := s.DropFacts(t.Context(), "prod", model.Interval{From: sealed, To: sealed + model.Hour}); err != nil {
			t.Fatal(err)
		}
	}
	for period, want := range map[model.Interval]model.Interval{
		{To: model.LatestTime}:                      {From: times[1], To: times[3] + 1},
		{From: times[1] + 1, To: times[3]}:          {From: times[2], To: times[2] + 1},
		{From: times[2] + 1, To: model.LatestTime}:  {From: times[3], To: times[3] + 1},
		{From: times[1] + 1, To: times[2]}:          {},
		{From: times[3] + model.Hour, To: times[4]}: {},
		{To: noon}: {},
	} {
		if got, err := s.RequestExtent(t.Context(), "prod", period); err != nil || got != want {
			t.Errorf("in %v: got %v and %v, want %v", period, got, err, want)
		}
	}
}
