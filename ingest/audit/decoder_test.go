package audit

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/kubetoll/kubetoll/internal/model"
)

const sample = `{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"RequestResponse","auditID":"7462662e-5dca-48fb-b38f-2ec8a788a525",` +
	`"stage":"ResponseComplete","requestURI":"/apis/apps/v1/namespaces/web/deployments/shop/scale?fieldManager=hpa\u0026dryRun=All","verb":"update",` +
	`"user":{"username":"alice","groups":["dev","system:authenticated"]},"userAgent":"kubectl/v1.34",` +
	`"objectRef":{"resource":"deployments","namespace":"web","name":"shop","apiGroup":"apps","apiVersion":"v1","subresource":"scale"},` +
	`"responseStatus":{"metadata":{},"code":200},"requestObject":{"data":{"password":"SECRET"}},` +
	`"requestReceivedTimestamp":"2026-01-05T10:00:00.000001Z","stageTimestamp":"2026-01-05T10:00:00.500000Z",` +
	`"annotations":{"patch.webhook.admission.k8s.io/round_0_index_0":"SECRET"}}`

// edited is the sample with pairs of old and new text replaced.
func edited(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(sample) }

func mustDecode(t *testing.T, text string) (request model.Request) {
	t.Helper()
	if counts, err := NewDecoder().Decode([]byte(text), &request); err != nil || !counts {
		t.Fatalf("counts is %v, with the error %v", counts, err)
	}
	return request
}

func texts(r *model.Request) []string {
	return slices.Concat(r.Caller.Groups, r.Caller.ImpersonatedGroups, []string{
		r.Namespace, r.Name, r.LabelSelector, r.FieldSelector, r.Owner, r.Caller.User, r.Caller.Node, r.Caller.Impersonated,
		r.Caller.UserAgent, r.Call.Verb, r.Call.Group, r.Call.Version, r.Call.Resource, r.Call.Subresource, r.Call.Path, r.Call.RemovedIn,
	})
}

func TestWaitsAreSummedFromTheLatencyAnnotations(t *testing.T) {
	for annotations, want := range map[string]uint32{
		`"apiserver.latency.k8s.io/apf-queue-wait":"300ms","apiserver.latency.k8s.io/total":"0.5s"`:                          300_000,
		`"apiserver.latency.k8s.io\/etcd":"250.5\u00b5s","apiserver_latency_k8s_io_validating-webhook":"40ms"`:               40_250,
		`"apiserver.latency.k8s.io/serialize-response-object":"450ms","apiserver.latency.k8s.io/response-write":"400ms"`:     400_000,
		`"apiserver.latency.k8s.io/etcd":"2562047h","apiserver.latency.k8s.io/mutating-webhook":"2562047h"`:                  499_999,
		`"apiserver.latency.k8s.io/etcd":"soon","apiserver.latency.k8s.io/authorization":"-1s","apiserver.latency.k8s.io":1`: 0,
	} {
		if got := mustDecode(t, edited(`"annotations":{`, `"annotations":{`+annotations+",")).WaitedMicros; got != want {
			t.Errorf("%s gave %d µs, want %d", annotations, got, want)
		}
	}
}

func TestRewrittenEventsDecodeTheSame(t *testing.T) {
	var indented bytes.Buffer
	var fields map[string]json.RawMessage
	if err := errors.Join(json.Indent(&indented, []byte(sample), "", "\t"), json.Unmarshal([]byte(sample), &fields)); err != nil {
		t.Fatal(err)
	}
	sorted, _ := json.Marshal(fields)
	for name, text := range map[string]string{
		"indented":         indented.String(),
		"sorted":           string(sorted),
		"escaped slashes":  edited("/", `\/`),
		"code as text":     edited(":200", `:"200"`),
		"another zone":     edited("10:00:00.000001Z", "11:00:00.000001000+01:00"),
		"shipper's fields": edited(`"level"`, `"timestamp":1767607200.5,"impersonatedUser":null,"responseObject":null,"level"`),
		"Python's time":    edited("T10:00:00.000001Z", " 10:00:00.000001+0000"),
		"stray comma":      edited(`"v1","subresource":"scale"`, `"v1","subresource":"scale",`),
		"old time":         edited("requestReceivedTimestamp", "timestamp"),
		"old group":        edited(`"apiGroup":"apps","apiVersion":"v1"`, `"apiVersion":"apps/v1"`),
		"no objectRef":     edited("objectRef", "other"),
	} {
		t.Run(name, func(t *testing.T) {
			want, got := mustDecode(t, sample), mustDecode(t, text)
			if name != "indented" && name != "sorted" { // The others have another length.
				got.LoggedBytes = want.LoggedBytes
			}
			mustEqual(t, want, got, nil)
		})
	}
}

func TestMalformedEventsAreExplainedWithoutQuotes(t *testing.T) {
	for text, want := range map[string]string{
		sample[:len(sample)-20]:                                  "cut short",
		sample + "SECRET":                                        "expected the end of the value at byte",
		`["SECRET"]`:                                             "expected an object at byte 1",
		edited("auditID", "SECRET"):                              "no auditID",
		edited(`"verb"`, `"SECRET"`):                             "no verb",
		edited(`"update"`, `["SECRET"]`):                         "expected a string",
		edited(`"dev"`, `{"SECRET":1}`):                          "groups",
		edited("ResponseComplete", "SECRET"):                     "stage",
		edited(":200", ":70000"):                                 "up to 65535",
		edited("requestReceived", "SECRET"):                      "no requestReceivedTimestamp",
		edited("00.000001Z", "SECRET"):                           "requestReceivedTimestamp is not an RFC 3339 time",
		edited("00:00.500", "00:61.500"):                         "stageTimestamp is not an RFC 3339 time",
		edited("2026-", "1999-"):                                 "outside the years 2000 to 2099",
		edited("2026-01-05T10:00:00.5", "2100-01-01T00:00:00.0"): "stageTimestamp is outside",
		edited(`"SECRET"}},`, strings.Repeat("[", 20000)+strings.Repeat("]", 20000)+"}},"): "levels of nesting",
	} {
		_, err := NewDecoder().Decode([]byte(text), new(model.Request))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestSecretsDoNotSurvive(t *testing.T) {
	for _, text := range []string{
		sample,
		edited("scale?", "exec?command=SECRET&labelSelector=SECRET&", `"scale"`, `"exec"`),
		edited("scale?", "proxy/SECRET?fieldSelector=SECRET&", "objectRef", "other"),
		edited("/apis/apps/v1/namespaces/web/deployments/shop/scale?", "/login?token=SECRET&", "objectRef", "other"),
	} {
		request := mustDecode(t, text)
		if kept := strings.Join(texts(&request), " "); strings.Contains(kept, "SECRET") {
			t.Errorf("the request keeps %q", kept)
		}
	}
}

func TestAContinueTokenLeavesOnlyItsNamespace(t *testing.T) {
	token := func(start string) string {
		return base64.RawURLEncoding.EncodeToString([]byte(`{"v":"meta.k8s.io/v1","rv":7207,"start":"` + start + `\u0000"}`))
	}
	for token, want := range map[string]string{
		token("mail/indexer-0"): "Namespace/mail", token("/mail/indexer-0"): "Namespace/mail",
		token("node-7"): "", token("SECRET/a"): "", token("a b/c"): "", token(strings.Repeat("a", 64) + "/b"): "", "SECRET": "", "e30": "",
	} {
		request := mustDecode(t, `{"auditID":"1","stage":"ResponseComplete","verb":"list","user":{"username":"bob"},`+
			`"requestURI":"/api/v1/pods?continue=`+token+`\u0026limit=500","objectRef":{"resource":"pods","apiVersion":"v1"},`+
			`"requestReceivedTimestamp":"2026-01-05T10:00:00Z","stageTimestamp":"2026-01-05T10:00:01Z"}`)
		if request.Owner != want || !request.Call.Traits.Has(model.Continued) {
			t.Errorf("the token %s leaves %q, want %q", token, request.Owner, want)
		}
	}
}

func TestHostileTextIsCutAndCleaned(t *testing.T) {
	request := mustDecode(t, edited(
		"kubectl/v1.34", "a"+strings.Repeat(`\u00e9`, 1<<20),
		"alice", "a\xffb\\u0000c\\nd\\ud800",
		`"dev"`, strings.Repeat(`"g",`, 100_000)+`"last"`))
	if want := "a" + strings.Repeat("é", (maxUserAgentBytes-1)/2); request.Caller.UserAgent != want {
		t.Errorf("the user agent has %d bytes", len(request.Caller.UserAgent))
	}
	if want := "a\ufffdb\ufffdc\ufffdd\ufffd"; request.Caller.User != want || len(request.Caller.Groups) != maxGroups {
		t.Errorf("the user is %q, with %d groups", request.Caller.User, len(request.Caller.Groups))
	}
}

func TestRecoverNeedsTheUser(t *testing.T) {
	const loggedAt = 1767607300 * model.Second
	whole, decoder := mustDecode(t, sample), NewDecoder()
	userEnds := strings.Index(sample, `"alice"`) + len(`"alice"`)
	timeEnds := strings.Index(sample, `,"stageTimestamp"`)
	for size := range len(sample) {
		var got model.Request
		_, err := decoder.Recover([]byte(sample[:size]), loggedAt, &got)
		if (err != nil) != (size < userEnds) {
			t.Fatalf("cut to %d bytes: %v", size, err)
		} else if err != nil {
			continue
		}
		received, flaws := loggedAt, model.Truncated|model.InferredTime
		if size >= timeEnds {
			received, flaws = whole.Received, model.Truncated
		}
		if got.ID != whole.ID || got.Caller.User != "alice" || *got.Call != *whole.Call || got.Name != "shop" ||
			got.Received != received || got.Flaws != flaws || got.Code != 0 && got.Code != 200 {
			t.Fatalf("cut to %d bytes: %+v, %+v", size, got, *got.Call)
		}
	}
	if _, err := decoder.Recover([]byte(sample[:timeEnds-5]), 0, new(model.Request)); err == nil {
		t.Error("an event without any time was recovered")
	}
}

func TestKnownCallersCostNoAllocation(t *testing.T) {
	decoder, text := NewDecoder(), []byte(edited("?", "?labelSelector=app%3Dshop&"))
	var request model.Request
	if allocations := testing.AllocsPerRun(10, func() { _, _ = decoder.Decode(text, &request) }); allocations > 0 || request.LabelSelector != "app=shop" {
		t.Errorf("%v allocations for %+v", allocations, request)
	}
}

func TestCachesHoldAFleetAndStayBounded(t *testing.T) {
	decoder := NewDecoder()
	before, after, _ := strings.Cut(sample, "kubectl/v1.34")
	padding := strings.Repeat("x", 200)
	caller := func(n int) *model.Caller {
		var request model.Request
		if _, err := decoder.Decode(fmt.Appendf(nil, "%s%d%s%s", before, n, padding, after), &request); err != nil {
			t.Fatal(err)
		}
		return request.Caller
	}
	first := caller(0)
	for n := range 25_000 {
		caller(n)
	}
	if caller(0) != first {
		t.Error("25,000 callers do not fit")
	}
	for n := range 80_000 {
		caller(n)
	}
	var with, without runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&with)
	runtime.KeepAlive(decoder)
	decoder = nil
	runtime.GC()
	runtime.ReadMemStats(&without)
	if held := int64(with.HeapAlloc - without.HeapAlloc); held > callerCacheBytes*3/2 {
		t.Errorf("the decoder holds %d bytes", held)
	}
}

// FuzzDecode checks what later stages rely on, and that the fast way through the apiserver's own
// layout agrees with the general one.
func FuzzDecode(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte(sample[:400]))
	f.Add([]byte(edited("update", "watch", "v1/names", "v1/watch/names", "?", "?labelSelector=a%3Db+%zz&sendInitialEvents=0&limit=5&", "objectRef", "impersonatedUser")))
	f.Add([]byte(edited("update", "create", `"data"`, `"dryRun":["All"],"metadata":{"name":"n","ownerReferences":[{"kind":"Job","name":"j","controller":true}]},"data"`,
		`"groups"`, `"extra":{"authentication.kubernetes.io/node-name":["n1"]},"groups"`)))
	first, second := NewDecoder(), NewDecoder()
	f.Fuzz(func(t *testing.T, text []byte) {
		var request, again model.Request
		if counts, _ := first.Recover(text, model.EarliestTime, &request); counts {
			checkRequest(t, &request)
		}
		if counts, _ := first.Decode(text, &request); counts {
			checkRequest(t, &request)
		}
		var compact, indented bytes.Buffer
		if json.Compact(&compact, text) != nil || json.Indent(&indented, text, "", "") != nil {
			return
		}
		counts, err := first.Decode(compact.Bytes(), &request)
		if countsAgain, errAgain := second.Decode(indented.Bytes(), &again); counts != countsAgain || (err == nil) != (errAgain == nil) {
			t.Fatalf("compact it gives %v, %v, and indented %v, %v", counts, err, countsAgain, errAgain)
		}
		if counts {
			mustEqual(t, request, again, text)
		}
	})
}

func checkRequest(t *testing.T, r *model.Request) {
	if r.Received < model.EarliestTime || r.Ended < r.Received || r.Ended >= model.LatestTime || r.Stage == 0 || r.Call.Verb == "" {
		t.Fatalf("the request is %+v", r)
	}
	for _, text := range texts(r) {
		if len(text) > maxUserBytes || !utf8.ValidString(text) || strings.ContainsAny(text, "\x00\n") {
			t.Fatalf("a field is %q", text)
		}
	}
}
