// Package inventory asks a cluster for its namespaces' labels and its object counts. It reads metadata
// only, a page at a time, and rests between pages.
package inventory

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/kubetoll/kubetoll/ingest/internal/kube"
	"github.com/kubetoll/kubetoll/internal/ground/pause"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	maxPages       = 10_000
	requestTimeout = time.Minute
	watchSeconds   = 1800
)

// Reader reads one cluster.
type Reader struct {
	objects metadata.Interface
	paths   rest.Interface
}

// NewReader uses the cluster's kubeconfig, or the pod's service account.
func NewReader(cluster model.Cluster) (*Reader, error) {
	client, err := kube.ForCluster(cluster)
	if err != nil {
		return nil, err
	}
	objects, paths, err := client.API()
	return &Reader{objects, paths}, err
}

func namespacesResource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}
}

// Namespaces lists every namespace, and returns the list's version for AwaitChange.
func (r *Reader) Namespaces(ctx context.Context) (namespaces []model.NamespaceLabels, version string, err error) {
	version, err = r.list(ctx, namespacesResource(), func(namespace *metav1.PartialObjectMetadata) {
		namespaces = append(namespaces, model.NamespaceLabels{Name: namespace.Name, Labels: namespace.Labels})
	})
	return namespaces, version, err
}

// AwaitChange returns when any namespace has changed since version, or after half an hour.
func (r *Reader) AwaitChange(ctx context.Context, version string) error {
	ctx, cancel := context.WithTimeout(ctx, watchSeconds*time.Second+requestTimeout)
	defer cancel()
	changes, err := r.objects.Resource(namespacesResource()).Watch(ctx, metav1.ListOptions{ResourceVersion: version, TimeoutSeconds: new(int64(watchSeconds))})
	if err != nil {
		return err
	}
	defer changes.Stop()
	// An error in the stream, such as an expired version, also calls for a new list.
	<-changes.ResultChan()
	return ctx.Err()
}

// Counts counts the objects of each stored resource by namespace. Resources that it may not list are left
// out, and those that fail for another reason are passed to warn as well.
func (r *Reader) Counts(ctx context.Context, warn func(model.Reject)) ([]model.ObjectCount, error) {
	resources, err := r.storedResources(ctx, warn)
	if err != nil {
		return nil, err
	}
	var counts []model.ObjectCount
	for _, resource := range resources {
		byNamespace, err := r.count(ctx, resource)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case apierrors.IsForbidden(err):
			continue
		case err != nil:
			warn(model.Reject{Place: resource.GroupResource().String(), Reason: err.Error()})
			continue
		case len(byNamespace) == 0:
			// This tells an empty resource from one that was not counted.
			byNamespace[""] = 0
		}
		for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
			counts = append(counts, model.ObjectCount{
				Group: resource.Group, Resource: resource.Resource, Namespace: namespace, Objects: byNamespace[namespace],
			})
		}
	}
	return counts, nil
}

func (r *Reader) count(ctx context.Context, resource resource) (map[string]int64, error) {
	if !resource.namespaced {
		// One object and the count of the rest will do.
		first, err := r.page(ctx, resource.GroupVersionResource, metav1.ListOptions{Limit: 1})
		if err != nil {
			return nil, err
		}
		if first.RemainingItemCount != nil {
			return map[string]int64{"": int64(len(first.Items)) + *first.RemainingItemCount}, nil
		} else if first.Continue == "" {
			return map[string]int64{"": int64(len(first.Items))}, nil
		}
	}
	byNamespace := map[string]int64{}
	_, err := r.list(ctx, resource.GroupVersionResource, func(object *metav1.PartialObjectMetadata) { byNamespace[object.Namespace]++ })
	return byNamespace, err
}

// list visits every object, and returns the list's version.
func (r *Reader) list(ctx context.Context, resource schema.GroupVersionResource, visit func(*metav1.PartialObjectMetadata)) (version string, err error) {
	read := 0
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		if read++; read > maxPages {
			return nil, fmt.Errorf("the list has more than %d pages", maxPages)
		}
		page, err := r.page(ctx, resource, options)
		if err == nil {
			version = page.ResourceVersion
		}
		return page, err
	})
	err = pages.EachListItem(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
		visit(object.(*metav1.PartialObjectMetadata))
		return nil
	})
	if err != nil {
		return "", fmt.Errorf("list %s: %w", resource.GroupResource(), err)
	}
	return version, nil
}

func (r *Reader) page(ctx context.Context, resource schema.GroupVersionResource, options metav1.ListOptions) (page *metav1.PartialObjectMetadataList, err error) {
	err = gently(ctx, func(ctx context.Context) error {
		page, err = r.objects.Resource(resource).List(ctx, options)
		return err
	})
	return page, err
}

// gently rests for twice as long as the request took, so that a slow apiserver is asked less often.
func gently(ctx context.Context, request func(context.Context) error) error {
	began := time.Now()
	requestCtx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := request(requestCtx)
	pause.For(ctx, min(2*time.Since(began), 5*time.Second))
	return err
}
