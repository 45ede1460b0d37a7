// Package gate is a validating admission webhook that holds back new workloads while the control plane is in trouble.
package gate

import (
	"encoding/json"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Path is where the apiserver posts its reviews.
const Path = "/admit"

const (
	// maxReviewBytes holds an object of the largest size that an apiserver accepts, with room to spare.
	maxReviewBytes = 8 << 20
	maxInFlight    = 32
	reviewTimeout  = 3 * time.Second
)

// Decision is what became of a request.
type Decision string

// The decisions.
const (
	Allowed Decision = "allowed"
	Warned  Decision = "warned"
	Denied  Decision = "denied"
)

// Options are the webhook's dependencies.
type Options struct {
	State    func() model.GateState
	Settings func() model.GateSettings
	// Namespace is the gate's own, which it never holds back.
	Namespace string
	Observe   func(Decision)
}

type reviewRequest struct {
	UID, Operation, Namespace, SubResource string
	Resource                               struct{ Group, Resource string }
	UserInfo                               struct{ Username string }
	Object                                 struct {
		Metadata struct{ OwnerReferences []struct{ Controller bool } }
	}
}

type reviewResponse struct {
	UID      string   `json:"uid"`
	Allowed  bool     `json:"allowed"`
	Warnings []string `json:"warnings,omitempty"`
	Status   *refusal `json:"status,omitempty"`
}

type refusal struct {
	Code    int    `json:"code"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// NewHandler answers AdmissionReviews of admission.k8s.io/v1. The apiserver admits a request if this fails.
func NewHandler(options Options) http.Handler {
	slots := make(chan struct{}, maxInFlight)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A writer without deadlines is a test's.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(reviewTimeout))
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
		case <-time.After(reviewTimeout):
			http.Error(w, "too many reviews at once", http.StatusServiceUnavailable)
			return
		}
		var review struct{ Request *reviewRequest }
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxReviewBytes)).Decode(&review); err != nil || review.Request == nil {
			http.Error(w, "expected an AdmissionReview of at most 8 MiB", http.StatusBadRequest)
			return
		}
		response, decision := options.decide(review.Request)
		options.Observe(decision)
		w.Header().Set("Content-Type", "application/json")
		// If the apiserver has gone, it has admitted the request.
		_ = json.NewEncoder(w).Encode(struct {
			APIVersion string         `json:"apiVersion"`
			Kind       string         `json:"kind"`
			Response   reviewResponse `json:"response"`
		}{"admission.k8s.io/v1", "AdmissionReview", response})
	})
}

func (o *Options) decide(request *reviewRequest) (reviewResponse, Decision) {
	response := reviewResponse{UID: request.UID, Allowed: true}
	state, settings := o.State(), o.Settings().WithDefaults()
	if !state.Closed || !request.isNewWorkload() || o.exempts(request.Namespace, settings) {
		return response, Allowed
	}
	message := "the control plane is under strain (" + strings.Join(state.Reasons, "; ") + ")"
	if settings.Mode != model.GateDenies {
		response.Warnings = []string{message + ": new workloads should wait"}
		return response, Warned
	}
	// A 5xx would count against the apiserver, and keep the gate closed.
	response.Allowed = false
	response.Status = &refusal{http.StatusTooManyRequests, "TooManyRequests", message + ": try again in a few minutes"}
	return response, Denied
}

// workloads maps API groups to the resources whose creation starts pods.
func workloads() map[string][]string {
	return map[string][]string{
		"":      {"pods", "replicationcontrollers"},
		"apps":  {"daemonsets", "deployments", "replicasets", "statefulsets"},
		"batch": {"cronjobs", "jobs"},
	}
}

// isNewWorkload leaves out what controllers create to keep existing workloads running.
func (r *reviewRequest) isNewWorkload() bool {
	if r.Operation != "CREATE" || r.SubResource != "" || !slices.Contains(workloads()[r.Resource.Group], r.Resource.Resource) {
		return false
	}
	user := r.UserInfo.Username
	byControlPlane := user == "system:kube-controller-manager" ||
		strings.HasPrefix(user, "system:serviceaccount:kube-system:") || strings.HasPrefix(user, "system:node:")
	owned := slices.ContainsFunc(r.Object.Metadata.OwnerReferences, func(owner struct{ Controller bool }) bool { return owner.Controller })
	return !byControlPlane && (!owned || r.Resource.Resource != "pods")
}

func (o *Options) exempts(namespace string, settings model.GateSettings) bool {
	patterns := append([]string{"kube-*", "openshift-*", o.Namespace}, settings.ExemptNamespaces...)
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		// The configuration's patterns were checked when it was read.
		matched, _ := path.Match(pattern, namespace)
		return matched
	})
}
