package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	presetPrefix = "preset:"
	// everyOperator stands for all the presets of shared.
	everyOperator = "common"
)

// Presets are named lists of patterns, for one of the keys shared and proxies.
type Presets map[string][]string

// SharedPresets name each operator's usual namespace in full, or any tenant could pass its load on by naming an account so.
func SharedPresets() Presets {
	return accounts(Presets{
		"argocd":             {"argocd:argocd-application-controller"},
		"argo-rollouts":      {"argo-rollouts:*"},
		"aws-load-balancer":  {"kube-system:aws-load-balancer-controller"},
		"calico":             {"calico-system:*"},
		"cert-manager":       {"cert-manager:*"},
		"cilium":             {"kube-system:cilium*"},
		"cloudnative-pg":     {"cnpg-system:*"},
		"cluster-autoscaler": {"kube-system:cluster-autoscaler"},
		"coredns":            {"kube-system:coredns"},
		"crossplane":         {"crossplane-system:*"},
		"external-dns":       {"external-dns:*"},
		"external-secrets":   {"external-secrets:*"},
		"flux":               {"flux-system:*-controller"},
		"gatekeeper":         {"gatekeeper-system:*"},
		"ingress-nginx":      {"ingress-nginx:*"},
		"istio":              {"istio-system:istiod"},
		"karpenter":          {"kube-system:karpenter", "karpenter:karpenter"},
		"keda":               {"keda:*"},
		"kyverno":            {"kyverno:*"},
		"metrics-server":     {"kube-system:metrics-server"},
		"prometheus":         {"monitoring:*"},
		"velero":             {"velero:*"},
	})
}

// ProxyPresets are the accounts through which common products impersonate their users.
func ProxyPresets() Presets {
	return accounts(Presets{
		"azure-arc":   {"azure-arc:azure-arc-kube-aad-proxy-sa"},
		"flux":        {"flux-system:*-controller"},
		"gitlab":      {"gitlab-agent*:*"},
		"gke-connect": {"gke-connect:connect-agent-sa"},
		"pinniped":    {"pinniped-concierge:*"},
		"rancher":     {"cattle-impersonation-system:*", "cattle-system:cattle", "cattle-system:kontainer-engine", "cattle-system:rancher"},
		"tailscale":   {"tailscale:operator"},
		"teleport":    {"teleport:*", "teleport-agent:*", "teleport-cluster:*"},
	})
}

func accounts(presets Presets) Presets {
	for _, patterns := range presets {
		for i := range patterns {
			patterns[i] = model.ServiceAccountPrefix + patterns[i]
		}
	}
	return presets
}

// EntryFor returns what to write for a caller: the preset that matches it, or else its name.
func (p Presets) EntryFor(caller string) string {
	for _, name := range slices.Sorted(maps.Keys(p)) {
		if slices.ContainsFunc(p[name], func(pattern string) bool { return model.MatchGlob(pattern, caller) }) {
			return presetPrefix + name
		}
	}
	return caller
}

// Holds reports whether a pattern is one of a preset's.
func (p Presets) Holds(pattern string) bool {
	return slices.Contains(p.patterns(), pattern)
}

func (p Presets) patterns() (all []string) {
	for _, name := range slices.Sorted(maps.Keys(p)) {
		all = append(all, p[name]...)
	}
	return all
}

// expandPresets writes presets out, so that a statement keeps the patterns that it was closed with.
// The file's own entries keep their places, by which messages name them.
func (d *decoder) expandPresets(key string, entries []string, presets Presets) []string {
	if key == "shared" {
		presets[everyOperator] = presets.patterns()
	}
	for i, entry := range entries {
		name, isPreset := strings.CutPrefix(strings.ToLower(entry), presetPrefix)
		patterns := presets[strings.TrimSpace(name)]
		switch {
		case !isPreset:
		case patterns == nil:
			d.fail(fmt.Sprintf("%s[%d]", key, i), "unknown preset %.70q: those of %s are %s", name, key, strings.Join(slices.Sorted(maps.Keys(presets)), ", "))
		default:
			entries[i] = patterns[0]
			entries = append(entries, patterns[1:]...)
		}
	}
	return entries
}
