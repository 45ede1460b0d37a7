package invoice

import (
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// meterName is all that a row says of what it is for.
type meterName struct{ service, meter, description string }

// meter is what that tells.
type meter struct {
	// provider is set if the service is a managed Kubernetes.
	provider model.Provider
	// plane is what such a service's row pays for, or empty if that is not the control plane.
	plane model.CostKind
	// named is set if the meter says so itself, and plane is no guess.
	named bool
	// part is what the row is if a rule picks it.
	part model.CostKind
	// searches is set for queries of a log, which those who fill it do not cause.
	searches bool
}

func meterOf(name meterName) meter {
	service, text := strings.ToLower(name.service), strings.ToLower(name.meter+" "+name.description)
	m := meter{part: partOf(service + " " + text), searches: hasAny(text, "datascanned", "data scanned", "livetail")}
	switch {
	case hasAny(service, "kubernetes engine"):
		m.provider = model.GKE
	case hasAny(service, "azure kubernetes"):
		m.provider = model.AKS
	case hasAny(service, "amazoneks", "amazon eks", "elastic kubernetes", "for kubernetes") && !hasAny(service, "azure"), hasAny(text, "amazoneks-"):
		m.provider = model.EKS
	}
	switch m.named = true; {
	case hasAny(text, "extendedsupport", "extended support", "extended period", "long term support"):
		m.plane = model.SupportCost
	case hasAny(text, "provisionedtier", "provisioned tier", "provisionedcontrolplane", "provisioned control plane"):
		m.plane = model.TierCost
	case hasAny(text, "percluster", "cluster usage", "kubernetes clusters", "cluster management", "uptime sla", "hosted control plane"):
		m.plane = model.FeeCost
	// These services also bill for workloads and add-ons, under the cluster's ID.
	case hasAny(text, "fargate", "eks-auto", "auto mode", "automatic", "autopilot", "hybrid", "capabilit", "anywhere", "pod ", "cpu", "gpu",
		"backup", "enterprise", "anthos", "network", "gateway", "ingress"):
	default:
		m.plane, m.named = model.FeeCost, false
	}
	return m
}

func partOf(text string) model.CostKind {
	switch {
	case hasAny(text, "vendedlog", "logging", "log analytics", "logs", "dataprocessing-bytes"):
		return model.LogCost
	case hasAny(text, "iops", "iousage", "throughput", "disk operations"):
		return model.DiskIOCost
	case hasAny(text, "ebs:", "disk", "pd capacity", "provisioned storage", "snapshot"):
		return model.DiskCost
	case hasAny(text, "datatransfer", "data transfer", "-bytes", "egress", "bandwidth", "lcuusage", "data process"):
		return model.TrafficCost
	}
	return model.MachineCost
}

// driverOf is empty for what is split by weight.
func driverOf(kind model.CostKind) model.Driver {
	switch kind {
	case model.LogCost:
		return model.AuditDriver
	case model.TrafficCost:
		return model.BytesDriver
	case model.DiskCost:
		return model.StorageDriver
	case model.DiskIOCost:
		return model.WritesDriver
	}
	return ""
}
