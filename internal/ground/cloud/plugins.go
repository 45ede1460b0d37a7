package cloud

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/oauth2"
)

// PluginTokens stands in for the program that a managed cluster's kubeconfig runs to get a token. It returns nil for
// any other program. The identity is always that of the default chain, whichever profile or login the kubeconfig names.
func PluginTokens(command string, args []string) oauth2.TokenSource {
	option := func(names ...string) string {
		for i, arg := range args {
			name, value, joined := strings.Cut(arg, "=")
			if slices.Contains(names, name) && joined {
				return value
			} else if slices.Contains(names, name) && i+1 < len(args) {
				return args[i+1]
			}
		}
		return ""
	}
	switch strings.TrimSuffix(filepath.Base(command), ".exe") {
	case "aws", "aws-iam-authenticator":
		if cluster := cmp.Or(option("--cluster-name"), option("--cluster-id", "-i")); cluster != "" {
			return eksTokens(cluster, option("--region"), option("--role-arn", "--role", "-r"))
		}
	case "gke-gcloud-auth-plugin":
		return googleTokens()
	case "kubelogin":
		// Another program of this name, for OIDC, has no such option.
		if server := option("--server-id"); server != "" {
			return EntraTokens(server)
		}
	}
	return nil
}
