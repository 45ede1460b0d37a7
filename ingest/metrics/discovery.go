package metrics

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/kubetoll/kubetoll/ingest/internal/kube"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	endpointSlicePath = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes"
	rediscoverAfter   = time.Minute
	maxReplicas       = 100
	// retryDirectAfter keeps addresses that drop packets from delaying most rounds.
	retryDirectAfter = 10 * time.Minute
)

// discovery remembers the apiserver's replicas.
type discovery struct {
	addresses            []string
	problem              error
	nextRead, nextDirect time.Time
}

// scrapeDiscovered scrapes each replica in the `kubernetes` EndpointSlice. If none can be found or
// reached, it scrapes the kubeconfig's server, which may be a load balancer.
func (s *Scraper) scrapeDiscovered(ctx context.Context) Round {
	d, now := &s.discovery, time.Now()
	if now.After(d.nextRead) {
		var addresses []string
		if addresses, d.problem = readReplicas(ctx, s.byServerName); d.problem == nil {
			d.addresses = addresses
		}
		d.nextRead = now.Add(rediscoverAfter)
	}
	var direct Round
	if len(d.addresses) > 0 && now.After(d.nextDirect) {
		// Leave time for the other way.
		directCtx, cancel := withPartOfDeadline(ctx, 0.6)
		direct = s.scrapeAll(directCtx, s.client, d.addresses, len(d.addresses))
		cancel()
		if len(direct.Failures) > 0 {
			d.nextRead = now
		}
		if len(direct.Scrapes) > 0 {
			return direct
		}
	}
	round := s.scrapeAll(ctx, s.byServerName, []string{s.client.Server}, len(d.addresses))
	if len(round.Scrapes) > 0 && len(direct.Failures) > 0 {
		d.problem = fmt.Errorf("%s: %s", direct.Failures[0].Place, direct.Failures[0].Reason)
		d.nextRead, d.nextDirect = now.Add(retryDirectAfter), now.Add(retryDirectAfter)
	}
	if len(round.Scrapes) > 0 && d.problem != nil && len(d.addresses) != 1 {
		round.Warnings = append(round.Warnings, model.Reject{
			Place:  "the kubernetes EndpointSlice",
			Reason: d.problem.Error() + "; only the kubeconfig's server is scraped, so list the replicas under apiservers if there are several",
		})
	}
	return round
}

func withPartOfDeadline(ctx context.Context, part float64) (context.Context, context.CancelFunc) {
	deadline, set := ctx.Deadline()
	if !set {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, time.Duration(part*float64(time.Until(deadline))))
}

func readReplicas(ctx context.Context, client *kube.Client) ([]string, error) {
	var slice struct {
		Endpoints []struct {
			Addresses  []string
			Conditions struct{ Ready *bool }
		}
		Ports []struct {
			Name string
			Port int
		}
	}
	if err := client.GetJSON(ctx, endpointSlicePath, "application/json", &slice); err != nil {
		return nil, err
	}
	port := 443
	for i, candidate := range slice.Ports {
		if i == 0 || candidate.Name == "https" {
			port = candidate.Port
		}
	}
	var addresses []string
	for _, endpoint := range slice.Endpoints {
		if ready := endpoint.Conditions.Ready; len(endpoint.Addresses) > 0 && (ready == nil || *ready) {
			addresses = append(addresses, net.JoinHostPort(endpoint.Addresses[0], strconv.Itoa(port)))
		}
	}
	slices.Sort(addresses)
	addresses = slices.Compact(addresses)
	return addresses[:min(len(addresses), maxReplicas)], nil
}
