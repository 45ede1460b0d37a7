package kube_test

import (
	"math"
	"testing"

	"github.com/kubetoll/kubetoll/attribute/internal/kube"
	"github.com/kubetoll/kubetoll/internal/model"
)

func TestWhatEachLibraryIsSentOfAPod(t *testing.T) {
	t.Parallel()
	pods, list, watch := kube.ProfileOf(kube.Pods), kube.Operation{Verb: "list", Answer: kube.Collection}, kube.Operation{Verb: "watch", Answer: kube.Stream}
	for _, c := range []struct {
		agent  string
		caller model.CallerKind
		op     *kube.Operation
		share  float64
	}{
		{"Prometheus/2.34.0", model.TenantCaller, &watch, 1},
		{"Prometheus/2.40.0", model.TenantCaller, &watch, 0.73},
		{"Prometheus/3.5.0", model.TenantCaller, &watch, 0.73},
		{"Prometheus/", model.TenantCaller, &watch, 0.94},
		{"kube-scheduler/v1.34.3", model.ControlPlaneCaller, &watch, 0.72},
		{"kube-scheduler/v1.34.3", model.TenantCaller, &watch, 0.99},
		{"kopf/1.45.2", model.TenantCaller, &watch, 1},
		{"curl/8.14.1", model.TenantCaller, &list, 2.3},
		{"curl/8.14.1", model.TenantCaller, &watch, 1},
		{"kubectl/v1.34.3", model.PersonCaller, &list, 0.62},
		{"kubectl/v1.34.3", model.TenantCaller, &list, 0.86},
	} {
		if got := kube.ClientOf(c.agent, c.caller).For(c.op, &pods).Encoding(&pods, 10_000); math.Abs(got/c.share-1) > 0.02 {
			t.Errorf("a %s of %s by %s has %.2f of the JSON, want %.2f", c.op.Verb, c.agent, c.caller, got, c.share)
		}
	}
}

func TestMetadataGrowsWithStructureAndNotWithData(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		resource            string
		object, least, most float64
	}{{kube.Pods, 11_000, 4500, 6000}, {kube.Pods, 200, 200, 200}, {kube.Secrets, 500_000, 350, 1000}, {"widgets.example.com", 100_000, 350, 3000}} {
		profile := kube.ProfileOf(c.resource)
		if got := profile.MetadataBytes(c.object); got < c.least || got > c.most {
			t.Errorf("%s of %g bytes have %g of metadata", c.resource, c.object, got)
		}
	}
}

func TestSelections(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		label, field string
		want         kube.Selection
		rare         bool
	}{
		{"", "", kube.Everything, false},
		{"", "status.phase!=Succeeded,status.phase!=Failed", kube.Most, false},
		{"", "status.phase==Running", kube.Most, false},
		{"!canary,tier notin (a,b)", "", kube.Most, false},
		{"", "status.phase!=Succeeded,status.phase!=Running", kube.Some, true},
		{"app=web", "status.phase=Pending", kube.Some, true},
		{"", "spec.nodeName=", kube.Some, true},
		{"tier in (a,b)", "", kube.Some, false},
		{"app=web", "status.phase=Running", kube.Some, false},
		{"", "spec.nodeName=node-1", kube.OneNode, false},
	} {
		got, rare := kube.SelectionOf(&model.Request{LabelSelector: c.label, FieldSelector: c.field}), kube.SelectsRarities(c.label+","+c.field)
		if got != c.want || rare != c.rare {
			t.Errorf("%q and %q select %d, rare: %t", c.label, c.field, got, rare)
		}
	}
}
