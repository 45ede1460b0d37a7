package kube

import (
	"math"
	"strings"
)

// The apiserver compresses only bodies above this size.
const gzipThreshold = 128 << 10

// Client is how a program asks to be answered. An audit event holds neither Accept nor
// Accept-Encoding, so these are probabilities that follow from its HTTP library.
type Client struct {
	Protobuf, Gzip float64
	// MetadataOnly is set if the program reads only the metadata of custom resources.
	MetadataOnly bool
}

// ClientOf guesses from a user agent.
func ClientOf(userAgent string) Client {
	program, _, _ := strings.Cut(userAgent, "/")
	switch program {
	case "kube-controller-manager":
		return Client{Protobuf: 1, MetadataOnly: true}
	case "kube-apiserver", "kube-scheduler":
		return Client{Protobuf: 1}
	case "kubelet", "kube-proxy", "Prometheus", "coredns", "kube-state-metrics":
		return Client{Protobuf: 1, Gzip: 1}
	case "kubectl", "helm", "Helm", "Go-http-client", "python-requests", "okhttp", "Mozilla":
		return Client{Gzip: 1}
	case "curl", "Wget", "OpenAPI-Generator", "Swagger-Codegen", "python-urllib3", "Python-urllib",
		"fabric8-kubernetes-client", "kube-rs":
		return Client{}
	}
	if strings.Contains(userAgent, " kubernetes/") { // client-go
		return Client{Protobuf: 0.5, Gzip: 1}
	}
	return Client{Protobuf: 0.2, Gzip: 0.7}
}

// Encoding is the share of an object's JSON size that the client is sent, before gzip.
func (c Client) Encoding(p *Profile) float64 { return 1 - c.Protobuf*(1-p.Protobuf) }

// Compression is the share of a body that reaches the wire, and the variance of its logarithm.
func (c Client) Compression(p *Profile, body float64) (share, variance float64) {
	if body <= gzipThreshold/3 || c.Gzip == 0 {
		return 1, 0
	}
	// The body's size is an estimate, so near the threshold it may lie on either side.
	cubed := body / gzipThreshold * body / gzipThreshold * body / gzipThreshold
	chance, logShare := c.Gzip*cubed*cubed/(1+cubed*cubed), math.Log(p.Gzip)
	return math.Exp(chance * logShare), chance * (0.15 + (1.05-chance)*logShare*logShare)
}
