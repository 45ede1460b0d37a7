package inventory

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubetoll/kubetoll/internal/model"
)

type resource struct {
	schema.GroupVersionResource
	namespaced bool
}

// storedResources finds the resources that can be listed and watched, which sets them apart from
// reviews and from computed ones such as metrics.k8s.io.
func (r *Reader) storedResources(ctx context.Context, warn func(model.Reject)) ([]resource, error) {
	var groups metav1.APIGroupList
	if err := r.discover(ctx, "/apis", &groups); err != nil {
		return nil, fmt.Errorf("list the API groups: %w", err)
	}
	versions := []schema.GroupVersion{{Version: "v1"}}
	for _, group := range groups.Groups {
		versions = append(versions, schema.GroupVersion{Group: group.Name, Version: group.PreferredVersion.Version})
	}
	// Events are many and are read from etcd itself. Listing endpoints counts as use of a deprecated API.
	skipped := []string{"events", "events.events.k8s.io", "endpoints"}
	var resources []resource
	for _, version := range versions {
		path := "/apis/" + version.String()
		if version.Group == "" {
			path = "/api/v1"
		}
		var served metav1.APIResourceList
		if err := r.discover(ctx, path, &served); err != nil && ctx.Err() == nil {
			warn(model.Reject{Place: path, Reason: err.Error()})
		}
		for _, found := range served.APIResources {
			if slices.Contains(found.Verbs, "list") && slices.Contains(found.Verbs, "watch") &&
				!slices.Contains(skipped, model.GroupResource(version.Group, found.Name)) {
				resources = append(resources, resource{version.WithResource(found.Name), found.Namespaced})
			}
		}
	}
	return resources, ctx.Err()
}

// discover does without client-go's discovery package, which would link the types of every Kubernetes API.
func (r *Reader) discover(ctx context.Context, path string, into runtime.Object) error {
	return gently(ctx, func(ctx context.Context) error { return r.paths.Get().AbsPath(path).Do(ctx).Into(into) })
}
