// Package provider stands in for the clouds' services, in the test's own process and on their wire protocols. It is
// as harsh as their documentation allows: pages are short or empty, events are late, and messages come twice.
package provider

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

// The one bucket, in each cloud's spelling, and the one subscription.
const (
	S3           = "s3://audit/"
	GCS          = "gs://audit/"
	Blob         = "azblob://" + AzureAccount + "/audit/"
	Subscription = "projects/shop/subscriptions/gke-audit"

	AzureAccount = "standin"
	// AzureKey is "not a secret".
	AzureKey = "bm90IGEgc2VjcmV0"
)

// Cloud is all the services at one address.
type Cloud struct {
	*Faults
	Objects *Objects
	Logs    *Logs
	Queue   *Queue
	// Env leads every SDK here.
	Env []string
}

// Start serves until the test ends.
func Start(t testbed.T, now func() time.Time) *Cloud {
	c := &Cloud{Objects: &Objects{PageSize: 1000, now: now, stored: map[string]*object{}}, Logs: &Logs{now: now}, Queue: &Queue{now: now}}
	c.Faults = &Faults{Next: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case isLogs(r):
			c.Logs.ServeHTTP(w, r)
		case r.URL.Path == "/":
			assumeRole(w, r)
		case strings.HasPrefix(r.URL.Path, "/v1/"):
			c.Queue.ServeHTTP(w, r)
		default:
			c.Objects.ServeHTTP(w, r)
		}
	})}
	server := httptest.NewServer(c.Faults)
	t.Cleanup(server.Close)
	c.Env = Env(server.URL)
	return c
}

// Env gives the SDKs an address and made-up credentials, and keeps them from looking for any others.
func Env(url string) []string {
	return []string{
		"AWS_ENDPOINT_URL=" + url, "AWS_REGION=us-east-1", "AWS_ACCESS_KEY_ID=" + HomeAccount, "AWS_SECRET_ACCESS_KEY=none",
		"AWS_SESSION_TOKEN=", "AWS_PROFILE=", "AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"STORAGE_EMULATOR_HOST=" + url, "PUBSUB_EMULATOR_HOST=" + url,
		"AZURE_STORAGE_CONNECTION_STRING=AccountName=" + AzureAccount + ";AccountKey=" + AzureKey + ";BlobEndpoint=" + url + "/" + AzureAccount,
	}
}

// Setenv sets variables until the test ends.
func Setenv(t interface{ Setenv(name, value string) }, env []string) {
	for _, setting := range env {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

// AzureCLI narrows Azure's default chain to a script that prints a token, and notes its arguments in a file. It sets PATH.
func AzureCLI(t testbed.T, token string) (env []string, arguments string) {
	dir := t.TempDir()
	script := testbed.WriteFile(t, dir+"/az", "#!/bin/sh\necho \"$@\" >"+dir+"/arguments\n"+
		`echo '{"accessToken":"`+token+`","expires_on":4102444800}'`+"\n")
	if err := os.Chmod(script, 0o700); err != nil {
		t.Fatalf("%v", err)
	}
	return []string{"AZURE_TOKEN_CREDENTIALS=AzureCLICredential", "PATH=" + dir}, dir + "/arguments"
}

func isLogs(r *http.Request) bool  { return r.Header.Get("X-Amz-Target") != "" }
func isAzure(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/"+AzureAccount+"/") }
func isGoogle(r *http.Request) bool {
	return strings.HasPrefix(r.URL.Path, "/storage/v1/") || strings.HasPrefix(r.URL.Path, "/v1/")
}
