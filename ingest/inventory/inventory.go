// Package inventory asks a cluster for its namespaces' labels and its object counts. It reads metadata
// only, a page at a time, and rests between pages.
package inventory

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/ingest/internal/kube"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	pageSize       = 500
	maxPages       = 10_000
	requestTimeout = time.Minute
	watchSeconds   = 1800

	plainJSON      = "application/json"
	metadataList   = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
	metadataObject = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
	namespacesPath = "/api/v1/namespaces"
)

// Reader reads one cluster.
type Reader struct{ client *kube.Client }

// NewReader uses the cluster's kubeconfig, or the pod's service account.
func NewReader(cluster model.Cluster) (*Reader, error) {
	client, err := kube.ForCluster(cluster)
	return &Reader{client}, err
}

type page struct {
	Metadata struct {
		Continue, ResourceVersion string
		RemainingItemCount        *int64
	}
	Items []struct {
		Metadata struct {
			Name, Namespace string
			Labels          map[string]string
		}
	}
}

// Namespaces lists every namespace, and returns the list's version for AwaitChange.
func (r *Reader) Namespaces(ctx context.Context) (namespaces []model.NamespaceLabels, version string, err error) {
	err = r.list(ctx, namespacesPath, func(p *page) {
		version = p.Metadata.ResourceVersion
		for _, item := range p.Items {
			namespaces = append(namespaces, model.NamespaceLabels{Name: item.Metadata.Name, Labels: item.Metadata.Labels})
		}
	})
	return namespaces, version, err
}

// AwaitChange returns when any namespace has changed since version, or after half an hour.
func (r *Reader) AwaitChange(ctx context.Context, version string) error {
	ctx, cancel := context.WithTimeout(ctx, watchSeconds*time.Second+requestTimeout)
	defer cancel()
	query := url.Values{"watch": {"true"}, "resourceVersion": {version}, "timeoutSeconds": {strconv.Itoa(watchSeconds)}}
	if err := r.client.GetJSON(ctx, namespacesPath+"?"+query.Encode(), metadataObject, &struct{}{}); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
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
		case kube.HasStatus(err, http.StatusForbidden):
			continue
		case err != nil:
			warn(model.Reject{Place: model.GroupResource(resource.group, resource.Name), Reason: err.Error()})
			continue
		case len(byNamespace) == 0:
			// This tells an empty resource from one that was not counted.
			byNamespace[""] = 0
		}
		for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
			counts = append(counts, model.ObjectCount{
				Group: resource.group, Resource: resource.Name, Namespace: namespace, Objects: byNamespace[namespace],
			})
		}
	}
	return counts, nil
}

func (r *Reader) count(ctx context.Context, resource resource) (map[string]int64, error) {
	if !resource.Namespaced {
		// One object and the count of the rest will do.
		var first page
		if err := r.get(ctx, resource.path+"?limit=1", metadataList, &first); err != nil {
			return nil, err
		}
		if remaining := first.Metadata.RemainingItemCount; remaining != nil {
			return map[string]int64{"": int64(len(first.Items)) + *remaining}, nil
		} else if first.Metadata.Continue == "" {
			return map[string]int64{"": int64(len(first.Items))}, nil
		}
	}
	byNamespace := map[string]int64{}
	return byNamespace, r.list(ctx, resource.path, func(p *page) {
		for _, item := range p.Items {
			byNamespace[item.Metadata.Namespace]++
		}
	})
}

func (r *Reader) list(ctx context.Context, path string, visit func(*page)) error {
	query := url.Values{"limit": {strconv.Itoa(pageSize)}}
	for range maxPages {
		var next page
		if err := r.get(ctx, path+"?"+query.Encode(), metadataList, &next); err != nil {
			return err
		}
		visit(&next)
		if next.Metadata.Continue == "" {
			return nil
		}
		query.Set("continue", next.Metadata.Continue)
	}
	return fmt.Errorf("%s has more than %d pages", path, maxPages)
}

// get rests for twice as long as the request took, so that a slow apiserver is asked less often.
func (r *Reader) get(ctx context.Context, path, accept string, into any) error {
	began := time.Now()
	requestCtx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := r.client.GetJSON(requestCtx, path, accept, into)
	select {
	case <-ctx.Done():
	case <-time.After(min(2*time.Since(began), 5*time.Second)):
	}
	return err
}

type resource struct {
	Name       string
	Namespaced bool
	Verbs      []string

	group, path string
}

// storedResources finds the resources that can be listed and watched, which sets them apart from
// reviews and from computed ones such as metrics.k8s.io.
func (r *Reader) storedResources(ctx context.Context, warn func(model.Reject)) ([]resource, error) {
	var discovered struct {
		Groups []struct {
			PreferredVersion struct{ GroupVersion string }
		}
	}
	if err := r.get(ctx, "/apis", plainJSON, &discovered); err != nil {
		return nil, err
	}
	prefixes := map[string]string{"": "/api/v1"}
	for _, group := range discovered.Groups {
		name, _, _ := strings.Cut(group.PreferredVersion.GroupVersion, "/")
		prefixes[name] = "/apis/" + group.PreferredVersion.GroupVersion
	}
	// Events are many and are read from etcd itself. Listing endpoints counts as use of a deprecated API.
	skipped := []string{"events", "events.events.k8s.io", "endpoints"}
	var resources []resource
	for _, group := range slices.Sorted(maps.Keys(prefixes)) {
		var served struct{ Resources []resource }
		if err := r.get(ctx, prefixes[group], plainJSON, &served); err != nil && ctx.Err() == nil {
			warn(model.Reject{Place: prefixes[group], Reason: err.Error()})
		}
		for _, found := range served.Resources {
			found.group, found.path = group, prefixes[group]+"/"+found.Name
			if slices.Contains(found.Verbs, "list") && slices.Contains(found.Verbs, "watch") &&
				!slices.Contains(skipped, model.GroupResource(group, found.Name)) {
				resources = append(resources, found)
			}
		}
	}
	return resources, ctx.Err()
}
