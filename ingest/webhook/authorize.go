package webhook

import (
	"net/http"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

const firehoseKeyHeader = "X-Amz-Firehose-Access-Key"

// authorize admits a sender whose token is the cluster's, or whose certificate has its name.
func (h *Handler) authorize(r *http.Request, cluster string) error {
	certified := r.TLS != nil && len(r.TLS.VerifiedChains) > 0
	if h.options.RequireCertificate && !certified {
		return refuse(http.StatusUnauthorized, "a client certificate is required")
	}
	var allowed string
	if token := tokenOf(r); token != "" {
		var err error
		if allowed, err = h.options.ClusterOf(token); err != nil {
			return unavailable("the tokens cannot be read just now", err)
		}
	} else if certified {
		allowed = r.TLS.VerifiedChains[0][0].Subject.CommonName
	}
	switch {
	case allowed == "":
		return refuse(http.StatusUnauthorized, "the token is missing, unknown, expired or revoked")
	case allowed != cluster || model.CheckClusterName(cluster) != nil:
		return refuse(http.StatusForbidden, "the token or certificate is not for this cluster")
	}
	return nil
}

// tokenOf also looks where senders put a secret that cannot set a bearer token.
func tokenOf(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	return r.Header.Get(firehoseKeyHeader)
}
