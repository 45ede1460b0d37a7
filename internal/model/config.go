package model

// Config is the configuration file.
type Config struct {
	Clusters map[string]Cluster `json:"clusters,omitempty"`
	Shared   []string           `json:"shared,omitempty"`
	Proxies  []string           `json:"proxies,omitempty"`
}

// Cluster is one cluster's settings.
type Cluster struct {
	Kubeconfig string   `json:"kubeconfig,omitempty"`
	APIServers []string `json:"apiservers,omitempty"`
}

// Rules returns the settings that decide who pays.
func (c *Config) Rules() Rules { return Rules{Shared: c.Shared, Proxies: c.Proxies} }
