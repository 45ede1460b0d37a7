// Package auditsetup makes the files that point an apiserver at kubetoll.
package auditsetup

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// Policy logs every request once it has an answer, and no body.
const Policy = `# kubetoll bills every request, and needs the body of none.
apiVersion: audit.k8s.io/v1
kind: Policy
# ResponseStarted stays: it is the only event of a watch that is still open, and of a 401.
omitStages:
  - RequestReceived
rules:
  - level: Metadata
`

// ParseReceiverURL reads a receiver's scheme, host and port.
func ParseReceiverURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	valid := err == nil && u.Scheme == "https" && u.Hostname() != "" && u.User == nil &&
		strings.Trim(u.Path, "/") == "" && u.RawQuery == "" && u.Fragment == ""
	if !valid || strings.ContainsFunc(u.Host, func(c rune) bool { return c > '~' || strings.ContainsRune(`"'<>*,;`, c) }) {
		return nil, errors.New("give https://, a host and a port, and no path: an apiserver sends its token over HTTPS only")
	}
	if ip := u.Hostname(); ip == "0.0.0.0" || ip == "::" {
		return nil, fmt.Errorf("%s is an address to listen on: give the one at which the apiserver reaches kubetoll", ip)
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host}, nil
}

// Webhook is all that an apiserver needs to post to a receiver.
type Webhook struct {
	Receiver       *url.URL
	Cluster, Token string
	// Authority is PEM. Without it, the apiserver trusts the system's authorities.
	Authority []byte
	// ClientCert and ClientKey are PEM, or empty.
	ClientCert, ClientKey []byte
}

// Kubeconfig is the file for --audit-webhook-config-file. It refers to no other.
func (w Webhook) Kubeconfig() []byte {
	embedded := func(key string, pem []byte) string {
		if len(pem) == 0 {
			return ""
		}
		return "      " + key + ": " + base64.StdEncoding.EncodeToString(pem) + "\n"
	}
	return fmt.Appendf(nil, `apiVersion: v1
kind: Config
clusters:
  - name: kubetoll
    cluster:
      server: %s
%susers:
  - name: apiserver
    user:
      token: %s
%s%scontexts:
  - name: kubetoll
    context:
      cluster: kubetoll
      user: apiserver
current-context: kubetoll
`, w.Receiver.JoinPath("audit", w.Cluster), embedded("certificate-authority-data", w.Authority), w.Token,
		embedded("client-certificate-data", w.ClientCert), embedded("client-key-data", w.ClientKey))
}

// Tracing is the file for --tracing-config-file.
func Tracing(endpoint string, perMillion int) []byte {
	return fmt.Appendf(nil, `apiVersion: apiserver.config.k8s.io/v1beta1
kind: TracingConfiguration
endpoint: %q
samplingRatePerMillion: %d
`, endpoint, perMillion)
}

// TracingEnvironment gives the apiserver's exporter the token and the authority, for which its file has no keys.
func TracingEnvironment(token, authorityPath string) []byte {
	return fmt.Appendf(nil, "OTEL_EXPORTER_OTLP_HEADERS=authorization=Bearer%%20%s\nOTEL_EXPORTER_OTLP_CERTIFICATE=%s\n", token, authorityPath)
}
