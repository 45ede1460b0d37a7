// Package gate is a validating admission webhook that holds back new workloads while the control plane is in trouble.
package gate

import (
	"encoding/json"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	admission "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
		var review admission.AdmissionReview
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxReviewBytes)).Decode(&review); err != nil || review.Request == nil {
			http.Error(w, "expected an AdmissionReview of at most 8 MiB", http.StatusBadRequest)
			return
		}
		response, decision := options.decide(review.Request)
		options.Observe(decision)
		w.Header().Set("Content-Type", "application/json")
		// If the apiserver has gone, it has admitted the request.
		_ = json.NewEncoder(w).Encode(admission.AdmissionReview{
			TypeMeta: metav1.TypeMeta{APIVersion: admission.SchemeGroupVersion.String(), Kind: "AdmissionReview"}, Response: response,
		})
	})
}

func (o *Options) decide(request *admission.AdmissionRequest) (*admission.AdmissionResponse, Decision) {
	response := &admission.AdmissionResponse{UID: request.UID, Allowed: true}
	state, settings := o.State(), o.Settings().WithDefaults()
	if !state.Closed || !isNewWorkload(request) || o.exempts(request.Namespace, settings) {
		return response, Allowed
	}
	message := "the control plane is under strain (" + strings.Join(state.Reasons, "; ") + ")"
	if settings.Mode != model.GateDenies {
		response.Warnings = []string{message + ": new workloads should wait"}
		return response, Warned
	}
	// A 5xx would count against the apiserver, and keep the gate closed.
	response.Allowed = false
	response.Result = &metav1.Status{
		Code: http.StatusTooManyRequests, Reason: metav1.StatusReasonTooManyRequests, Message: message + ": try again in a few minutes",
	}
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
func isNewWorkload(r *admission.AdmissionRequest) bool {
	if r.Operation != admission.Create || r.SubResource != "" || !slices.Contains(workloads()[r.Resource.Group], r.Resource.Resource) {
		return false
	}
	user := r.UserInfo.Username
	byControlPlane := user == "system:kube-controller-manager" ||
		strings.HasPrefix(user, "system:serviceaccount:kube-system:") || strings.HasPrefix(user, "system:node:")
	var object metav1.PartialObjectMetadata
	owned := json.Unmarshal(r.Object.Raw, &object) == nil && metav1.GetControllerOfNoCopy(&object) != nil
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
