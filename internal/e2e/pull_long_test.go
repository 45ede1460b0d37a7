//go:build long

package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/kubetoll/kubetoll/internal/testbed"
	"github.com/kubetoll/kubetoll/internal/testbed/provider"
)

func TestSourcesOutlastManyKillsAndFaults(t *testing.T) { pullThroughFaults(t, 30) }

// harsher puts throttling and empty pages before a stand-in that has neither, and returns the environment that leads there.
func harsher(t *testing.T, addr string) []string {
	faults := &provider.Faults{Next: httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: addr})}
	faults.Inject(provider.InTurn(provider.Empty, provider.Throttled, provider.None, provider.None, provider.Empty, provider.None, provider.None))
	front := httptest.NewServer(faults)
	t.Cleanup(front.Close)
	return provider.Env(front.URL)
}

// fill calls a stand-in. The header is names and values in turn.
func fill(t *testing.T, method, url string, body []byte, header ...string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, bytes.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if answer, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
		t.Fatalf("%s %s: %s: %s", method, url, response.Status, answer)
	}
}

func TestPullFromMoto(t *testing.T) {
	addr, at := testbed.Moto(t), time.Now().Add(-20*time.Minute)
	signed := func(service, region string) string {
		return "AWS4-HMAC-SHA256 Credential=test/20250301/" + region + "/" + service + "/aws4_request, SignedHeaders=host, Signature=0"
	}
	logs := func(account, region, action, fields string) {
		fill(t, http.MethodPost, "http://"+addr, []byte(`{"logGroupName":"/aws/eks/prod/cluster"`+fields+"}"), "Authorization", signed("logs", region),
			"X-Amz-Target", "Logs_20140328."+action, "Content-Type", "application/x-amz-json-1.1", "X-Moto-Account-Id", account)
	}
	stream := func(account, region, name string, lines []byte) {
		var events []string
		for line := range bytes.Lines(lines) {
			events = append(events, fmt.Sprintf(`{"timestamp":%d,"message":%q}`, at.UnixMilli(), bytes.TrimSpace(line)))
		}
		logs(account, region, "CreateLogStream", fmt.Sprintf(`,"logStreamName":%q`, name))
		logs(account, region, "PutLogEvents", fmt.Sprintf(`,"logStreamName":%q,"logEvents":[%s]`, name, strings.Join(events, ",")))
	}
	put := func(key string, content []byte) {
		fill(t, http.MethodPut, "http://"+addr+"/audit"+key, content, "Authorization", signed("s3", "us-east-1"), "Content-Type", "application/octet-stream")
	}
	const home, other = "123456789012", "222222222222"
	for i, where := range [][2]string{{home, "us-east-1"}, {home, "eu-west-1"}, {other, "us-east-1"}} {
		logs(where[0], where[1], "CreateLogGroup", "")
		stream(where[0], where[1], provider.AuditStream, provider.Lines(provider.Event, 0, 10+i, at))
		stream(where[0], where[1], "authenticator-0a1b", []byte("level=info msg=started"))
	}
	put("", nil)
	put("/lab/m%20%2B%26.gz", gzipOf(provider.Lines(provider.Event, 0, 5, at)))

	const here = `{cloudwatch: {log_groups: "/aws/eks/*/cluster", regions: [us-east-1, eu-west-1]}}, {bucket: "s3://audit/lab/", cluster: lab}`
	cli := withSources(testbed.Kubetoll(t), harsher(t, addr), "["+here+"]")
	expectPulled(t, cli, "lab=5 prod=10 prod-eu-west-1=11")
	at = at.Add(-40 * time.Minute)
	stream(home, "us-east-1", "kube-apiserver-audit-late", provider.Lines(provider.Event, 100, 103, at))
	put("/lab/a.log", provider.Lines(provider.Event, 5, 6, at))
	withSources(cli, nil, "["+here+`, {cloudwatch: {log_groups: "/aws/eks/*", role: "arn:aws:iam::`+other+`:role/kubetoll"}}]`)
	expectPulled(t, cli, "lab=6 prod=13 prod-222222222222=12 prod-eu-west-1=11")
	awaitRejects(t, cli, 0)
}

func TestPullFromFakeGCSServerAndPstest(t *testing.T) {
	storage, pubSub := testbed.Google(t)
	at := time.Now().Add(-time.Hour)
	t.Run("bucket", func(t *testing.T) {
		put := func(key string, first, end int) {
			fill(t, http.MethodPost, "http://"+storage+"/upload/storage/v1/b/audit/o?uploadType=media&name="+url.QueryEscape(key),
				provider.Lines(provider.GKEEntry("shop", "web"), first, end, at))
		}
		fill(t, http.MethodPost, "http://"+storage+"/storage/v1/b", []byte(`{"name":"audit"}`))
		for n := range 1001 {
			put(fmt.Sprintf("cloudaudit.googleapis.com/data_access/2025/03/04/05:00:00_05:59:59_S%d.json", n), n, n+1)
		}
		cli := withSources(testbed.Kubetoll(t), provider.Env("http://"+storage), `[{bucket: "gs://audit"}]`)
		expectPulled(t, cli, "web=1001")
		put("cloudaudit.googleapis.com/data_access/2025/03/04/05:00:00_05:59:59_A0.json", 1000, 1005)
		expectPulled(t, withSources(cli, harsher(t, storage), `[{bucket: "gs://audit"}]`), "web=1005")
	})
	t.Run("subscription", func(t *testing.T) {
		topic := "http://" + pubSub + "/v1/projects/shop/topics/audit"
		publish := func(project string, first, end int) {
			for n := first; n < end; n++ {
				data := base64.StdEncoding.EncodeToString([]byte(provider.GKEEntry(project, "web")(n, at)))
				fill(t, http.MethodPost, topic+":publish", []byte(`{"messages":[{"data":"`+data+`"}]}`))
			}
		}
		fill(t, http.MethodPut, topic, []byte("{}"))
		fill(t, http.MethodPut, "http://"+pubSub+"/v1/"+provider.Subscription, []byte(`{"topic":"projects/shop/topics/audit"}`))
		publish("shop", 0, 2500)
		cli := withSources(testbed.Kubetoll(t), harsher(t, pubSub), "[{pubsub: "+provider.Subscription+"}]")
		expectPulled(t, cli, "web=2500")
		publish("shop", 2490, 2510)
		publish("lab", 0, 3)
		expectPulled(t, cli, "web=2510 web-lab=3")
		// Past the time for which kubetoll holds a message, one that it had not acknowledged would come again.
		time.Sleep(65 * time.Second)
		if printed := cli.Run("pull", "--once"); !strings.Contains(printed, "Nothing is new") {
			t.Error(printed)
		}
	})
}

func TestPullFromAzurite(t *testing.T) {
	addr, at := testbed.Azurite(t, provider.AzureAccount, provider.AzureKey), time.Now()
	check := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	key, err := container.NewSharedKeyCredential(provider.AzureAccount, provider.AzureKey)
	check(key, err)
	logs, err := container.NewClientWithSharedKeyCredential("http://"+addr+"/"+provider.AzureAccount+"/audit", key, nil)
	check(logs, err)
	check(logs.Create(t.Context(), nil))
	blobOf := func(cluster string) func([]byte) {
		blob := logs.NewAppendBlobClient("resourceId=/SUBSCRIPTIONS/AB12/MANAGEDCLUSTERS/" + cluster + "/y=2025/m=03/d=04/h=05/m=00/PT1H.json")
		check(blob.Create(t.Context(), nil))
		return func(block []byte) {
			check(blob.AppendBlock(t.Context(), streaming.NopCloser(bytes.NewReader(block)), nil))
		}
	}
	east, west, lines := blobOf("EAST"), blobOf("WEST"), provider.Lines(provider.AKSEntry("east"), 0, 9, at)
	east(lines[:len(lines)/2])
	cli := withSources(testbed.Kubetoll(t), harsher(t, addr), `[{bucket: "`+provider.Blob+`"}]`)
	expectPulled(t, cli, "east=4")
	east(lines[len(lines)/2:])
	west(provider.Lines(provider.AKSEntry("west"), 0, 3, at))
	if printed := cli.Run("pull", "--once"); !strings.Contains(printed, "east  5 events") {
		t.Errorf("it did not go on from the last whole line:\n%s", printed)
	}
	expectPulled(t, cli, "east=9 west=3")
	awaitRejects(t, cli, 0)
}
