package kube

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed"
	"github.com/kubetoll/kubetoll/internal/testbed/provider"
)

// tokenSent returns the token that an apiserver gets by a kubeconfig whose plugin is not installed.
func tokenSent(t *testing.T, env []string, plugin string) (token string, err error) {
	t.Setenv("PATH", t.TempDir())
	provider.Setenv(t, env)
	apiserver := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	}))
	defer apiserver.Close()
	client, err := ForCluster(model.Cluster{Kubeconfig: testbed.WriteFile(t, filepath.Join(t.TempDir(), "kubeconfig"), fmt.Sprintf(`
current-context: c
contexts: [{name: c, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {server: %q, insecure-skip-tls-verify: true}}]
users: [{name: u, user: {exec: {apiVersion: client.authentication.k8s.io/v1beta1, %s}}}]`, apiserver.URL, plugin))})
	if err == nil {
		err = client.GetJSON(t.Context(), "/version", "application/json", &token)
	}
	return token, err
}

func TestEKSNeedsNoCLI(t *testing.T) {
	token, err := tokenSent(t, provider.Start(t, time.Now).Env,
		`command: aws, args: [--region, eu-west-1, eks, get-token, --cluster-name, prod, --output, json, --role, "arn:aws:iam::222222222222:role/kubetoll"]`)
	encoded, found := strings.CutPrefix(token, "k8s-aws-v1.")
	address, _ := base64.RawURLEncoding.DecodeString(encoded)
	_, query, _ := strings.Cut(string(address), "?")
	signed, _ := url.ParseQuery(query)
	credential := signed.Get("X-Amz-Credential")
	if err != nil || !found || signed.Get("Action") != "GetCallerIdentity" || signed.Get("X-Amz-SignedHeaders") != "host;x-k8s-aws-id" ||
		signed.Get("X-Amz-Expires") != "60" || !strings.HasPrefix(credential, "222222222222/") || !strings.HasSuffix(credential, "/eu-west-1/sts/aws4_request") {
		t.Errorf("got %s and %v", address, err)
	}
}

func TestGKENeedsNoCLI(t *testing.T) {
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprint(w, `{"access_token":"from-google","token_type":"Bearer","expires_in":3600}`)
	}))
	defer issuer.Close()
	credentials := testbed.WriteFile(t, filepath.Join(t.TempDir(), "google.json"),
		fmt.Sprintf(`{"type":"authorized_user","client_id":"a","client_secret":"b","refresh_token":"c","token_uri":%q}`, issuer.URL))
	if token, err := tokenSent(t, []string{"GOOGLE_APPLICATION_CREDENTIALS=" + credentials}, "command: gke-gcloud-auth-plugin"); token != "from-google" {
		t.Errorf("got %q and %v", token, err)
	}
}

func TestAKSNeedsNoKubelogin(t *testing.T) {
	const server = "6dae42f8-4368-4678-94ff-3960e28e3630"
	env, arguments := provider.AzureCLI(t, "from-entra")
	token, err := tokenSent(t, env, "command: kubelogin, args: [get-token, --login, devicecode, --server-id, "+server+"]")
	if asked, _ := os.ReadFile(arguments); token != "from-entra" || !strings.Contains(string(asked), server) {
		t.Errorf("got %q and %v for %s", token, err, asked)
	}
}

func TestAnyOtherMissingPluginIsNamed(t *testing.T) {
	if _, err := tokenSent(t, nil, "command: kubelogin, args: [get-token, --oidc-client-id=a]"); !strings.Contains(fmt.Sprint(err), "kubelogin not found") {
		t.Errorf("got %v", err)
	}
}
