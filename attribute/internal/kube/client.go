package kube

import (
	"fmt"
	"math"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// GzipThreshold is the size above which the apiserver compresses a body.
const GzipThreshold = 128 << 10

// Client is how a program asks to be answered. An audit event holds neither Accept nor
// Accept-Encoding, so these are probabilities that follow from its HTTP library.
type Client struct {
	// Metadata is the chance that its lists and watches leave out the objects' contents, and Table that they come
	// as kubectl's rows, which hold the metadata too. Protobuf is the chance for the rest.
	Metadata, Table, Protobuf float64
	Gzip                      float64
	// Indented is set if the apiserver indents its JSON, as it does for the agents of people.
	Indented bool
	// CustomMetadata is set if the program reads only the metadata of custom resources.
	CustomMetadata bool
	// Pages is set if it always lists a page at a time, and to the end.
	Pages bool
}

// A user agent can be forged and a library's defaults changed, so no saving is ever quite certain.
const nearlyAlways = 0.97

// ClientOf guesses from a user agent. An agent that names no library is taken to read plain JSON,
// the dearest form, until timings, metrics or spans show otherwise.
func ClientOf(userAgent string, caller model.CallerKind) Client {
	program, version, _ := strings.Cut(userAgent, "/")
	unknown := Client{Protobuf: 0.05, Gzip: 0.2}
	switch program {
	case "kube-controller-manager", "kube-apiserver", "kube-scheduler", "kubelet", "kube-proxy":
		if caller != model.ControlPlaneCaller {
			return unknown
		}
		client := Client{Protobuf: 1, CustomMetadata: program == "kube-controller-manager"}
		if program == "kubelet" || program == "kube-proxy" {
			client.Gzip = 1
		}
		return client
	case "coredns", "kube-state-metrics":
		return Client{Protobuf: nearlyAlways, Gzip: nearlyAlways}
	case "Prometheus":
		return Client{Protobuf: prometheusProtobuf(version), Gzip: nearlyAlways}
	case "kubectl":
		if caller == model.PersonCaller {
			return Client{Table: 0.8, Gzip: nearlyAlways, Pages: true}
		}
		return Client{Table: 0.3, Gzip: nearlyAlways, Pages: true} // Scripts mostly ask for JSON or YAML.
	case "helm", "Helm":
		return Client{Protobuf: 0.3, Gzip: nearlyAlways}
	case "curl", "Wget":
		return Client{Gzip: 1 - nearlyAlways, Indented: true}
	case "Mozilla":
		return Client{Gzip: nearlyAlways, Indented: true}
	case "OpenAPI-Generator", "Swagger-Codegen", "python-urllib3", "Python-urllib",
		"fabric8-kubernetes-client", "kube-rs":
		return Client{Gzip: 1 - nearlyAlways}
	}
	if strings.Contains(userAgent, " kubernetes/") || strings.Contains(userAgent, " (linux/") { // client-go
		return Client{Metadata: 0.08, Protobuf: 0.5, Gzip: nearlyAlways}
	}
	for _, library := range [...]string{
		"Go-http-client/", "python-requests/", "python-httpx/", "aiohttp/", "kopf/", "okhttp/", "node-fetch", "axios/",
		"kubeclient/", "terraform-provider-", "pulumi-kubernetes/",
	} {
		if strings.Contains(userAgent, library) {
			return Client{Gzip: nearlyAlways}
		}
	}
	return unknown
}

// prometheusProtobuf is the chance that a release asks for protobuf, as they do from 2.40.
func prometheusProtobuf(version string) float64 {
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil {
		return 0.2
	}
	if major > 2 || major == 2 && minor >= 40 {
		return nearlyAlways
	}
	return 0
}

// For narrows the chances to what an operation allows.
func (c Client) For(op *Operation, p *Profile) Client {
	if op.Verb != "list" && op.Verb != "watch" {
		c.Metadata, c.Table = 0, 0
	}
	c.Indented = c.Indented && op.Answer != Stream
	if p.Custom {
		c.Protobuf = 0
		if c.CustomMetadata && op.Effect == None {
			c.Metadata = 1
		}
	}
	return c
}

// Forms yields each form that the client may ask for, as a client that is sure of it, with its chance.
func (c Client) Forms(yield func(Client, float64) bool) {
	whole := 1 - c.Metadata - c.Table
	for _, f := range [...]struct {
		form   Client
		chance float64
	}{
		{Client{}, whole * (1 - c.Protobuf)}, {Client{Protobuf: 1}, whole * c.Protobuf},
		{Client{Metadata: 1}, c.Metadata}, {Client{Table: 1}, c.Table},
	} {
		if f.form.Gzip, f.form.Indented = c.Gzip, c.Indented; f.chance > 1e-3 && !yield(f.form, f.chance) {
			return
		}
	}
}

// Encoding is the share of an object's JSON size that the client is sent, before gzip.
func (c Client) Encoding(p *Profile, objectBytes float64) float64 {
	const rowBytes, indentation = 150, 2.6
	if c.Indented { // Each field gets a line, so what counts is how much of the object is structure.
		return 1 + indentation*max(0, p.MetadataBytes(objectBytes)-200)/max(objectBytes, 1)
	}
	share := (1 - c.Metadata - c.Table) * (1 - c.Protobuf*(1-p.Protobuf))
	if c.Metadata+c.Table > 0 {
		share += ((c.Metadata+c.Table)*p.MetadataBytes(objectBytes) + c.Table*rowBytes) / max(objectBytes, rowBytes)
	}
	return share
}

// EncodingVariance is that of the logarithm of Encoding.
func (c Client) EncodingVariance(p *Profile, objectBytes float64) float64 {
	variance := 0.15 * c.Protobuf * (1 - c.Protobuf)
	if partial := c.Metadata + c.Table; partial > 0 {
		saving := math.Log(Client{Metadata: 1}.Encoding(p, max(objectBytes, 1)))
		variance += partial * (0.5*p.Spread*p.Spread + max(0, 1-partial)*saving*saving)
	}
	return variance
}

// Compression is the share of a body that reaches the wire, and the variance of its logarithm.
func (c Client) Compression(p *Profile, body float64) (share, variance float64) {
	if body <= GzipThreshold/3 || c.Gzip == 0 {
		return 1, 0
	}
	// The body's size is an estimate, so near the threshold it may lie on either side.
	cubed := body / GzipThreshold * body / GzipThreshold * body / GzipThreshold
	chance, logShare := c.Gzip*cubed*cubed/(1+cubed*cubed), math.Log(p.Gzip)
	return math.Exp(chance * logShare), chance * (0.15 + (1-chance)*logShare*logShare)
}

// MayCompress reports whether a body of about this size may be large enough for gzip.
func MayCompress(body float64) bool { return body > GzipThreshold/3 }
