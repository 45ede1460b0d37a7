package audit

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	authnv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	upstream "k8s.io/apiserver/pkg/audit"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/recordings"
)

func recordedLines(t testing.TB, recording string) [][]byte {
	t.Helper()
	packed, err := os.Open(recordings.Path(recording, "audit.log.gz"))
	if err != nil {
		t.Fatal(err)
	}
	defer packed.Close()
	unpacked, err := gzip.NewReader(packed)
	if err != nil {
		t.Fatal(err)
	}
	text, err := io.ReadAll(unpacked)
	if err != nil {
		t.Fatal(err)
	}
	return slices.Collect(bytes.Lines(text))
}

func decodeUpstream(t testing.TB, text []byte, into runtime.Object) {
	t.Helper()
	if _, _, err := upstream.Codecs.UniversalDeserializer().Decode(text, nil, into); err != nil {
		t.Fatal(err)
	}
}

// expected works out a request from upstream's event, with the standard library and none of our code.
func expected(t *testing.T, e *auditv1.Event) model.Request {
	tidy := strings.NewReplacer("\x00", "\ufffd", "\n", "\ufffd").Replace
	tidyAll := func(texts []string) (tidied []string) {
		for _, text := range texts {
			tidied = append(tidied, tidy(text))
		}
		return tidied
	}
	r := model.Request{
		ID:       model.ParseAuditID([]byte(e.AuditID)),
		Received: model.MicrosOf(e.RequestReceivedTimestamp.Time),
		Stage:    map[auditv1.Stage]model.Stage{"ResponseStarted": model.ResponseStarted, "Panic": model.Panic, "ResponseComplete": model.ResponseComplete}[e.Stage],
		Caller:   &model.Caller{User: tidy(e.User.Username), Groups: tidyAll(e.User.Groups), UserAgent: tidy(e.UserAgent)},
		Call:     &model.Call{Verb: e.Verb, RemovedIn: e.Annotations["k8s.io/removed-release"]},
	}
	r.Ended = max(r.Received, model.MicrosOf(e.StageTimestamp.Time))
	if nodes := e.User.Extra["authentication.kubernetes.io/node-name"]; len(nodes) > 0 {
		r.Caller.Node = tidy(nodes[0])
	}
	if as := e.ImpersonatedUser; as != nil {
		r.Caller.Impersonated, r.Caller.ImpersonatedGroups = tidy(as.Username), tidyAll(as.Groups)
	}
	if e.ResponseStatus != nil {
		r.Code = uint16(e.ResponseStatus.Code)
	}
	if e.Annotations["audit.k8s.io/truncated"] == "true" {
		r.Flaws = model.Truncated
	}
	set := func(trait model.Traits, holds bool) {
		if holds {
			r.Call.Traits |= trait
		}
	}
	set(model.Deprecated, e.Annotations["k8s.io/deprecated"] == "true")

	var request, response struct {
		Metadata metav1.ObjectMeta
		DryRun   []string
	}
	if e.RequestObject != nil {
		r.RequestBytes = uint32(len(e.RequestObject.Raw))
		_ = json.Unmarshal(e.RequestObject.Raw, &request) // A JSON patch is an array.
	}
	if e.ResponseObject != nil {
		r.ResponseBytes = uint32(len(e.ResponseObject.Raw))
		_ = json.Unmarshal(e.ResponseObject.Raw, &response)
	}
	if owner := cmp.Or(metav1.GetControllerOf(&response.Metadata), metav1.GetControllerOf(&request.Metadata)); owner != nil {
		r.Owner = tidy(owner.Kind + "/" + owner.Name)
	}

	uri, err := url.Parse(e.RequestURI)
	if err != nil {
		t.Fatal(err)
	}
	ref, query := e.ObjectRef, uri.Query()
	if ref == nil {
		r.Call.Path = uri.EscapedPath()
		return r
	}
	r.Call.Group, r.Call.Version, r.Call.Resource, r.Call.Subresource = ref.APIGroup, ref.APIVersion, ref.Resource, ref.Subresource
	r.Namespace, r.Name = ref.Namespace, tidy(ref.Name)
	if e.Verb == "create" {
		r.Name = tidy(cmp.Or(ref.Name, response.Metadata.Name, request.Metadata.Name))
	}
	if slices.Contains([]string{"exec", "attach", "portforward", "proxy"}, ref.Subresource) {
		query = nil
	}
	r.LabelSelector, r.FieldSelector = tidy(query.Get("labelSelector")), tidy(query.Get("fieldSelector"))
	reads, deletes := slices.Contains([]string{"get", "list", "watch"}, e.Verb), strings.HasPrefix(e.Verb, "delete")
	version := query.Get("resourceVersion")
	set(model.NamedInPath, ref.Name != "" && strings.Contains(uri.Path, "/"+ref.Resource+"/"+ref.Name))
	set(model.AnyVersion, reads && version == "0")
	set(model.DryRun, !reads && query.Has("dryRun") || deletes && len(request.DryRun) > 0)
	set(model.FieldManager, !reads && !deletes && query.Has("fieldManager"))
	switch e.Verb {
	case "list":
		limit, _ := strconv.Atoi(query.Get("limit"))
		r.Call.Limit = uint32(limit)
		set(model.Continued, query.Has("continue"))
		token, _ := base64.RawURLEncoding.DecodeString(query.Get("continue"))
		if _, key, found := strings.Cut(string(token), `"start":"`); found && ref.Namespace == "" && strings.Contains(key[1:], "/") {
			r.Owner = "Namespace/" + strings.Split(strings.TrimPrefix(key, "/"), "/")[0]
		}
	case "watch":
		set(model.LegacyWatchPath, strings.Contains(uri.Path, "/"+ref.APIVersion+"/watch/"))
		set(model.InitialEvents, query.Get("sendInitialEvents") == "true")
		set(model.InitialEvents|model.UnaskedList, !query.Has("sendInitialEvents") && (version == "" || version == "0"))
	}
	return r
}

func compareWithUpstream(t *testing.T, decoder *Decoder, line []byte) {
	t.Helper()
	var event auditv1.Event
	decodeUpstream(t, line, &event)
	var got model.Request
	counts, err := decoder.Decode(line, &got)
	if err != nil || counts != (event.Stage != auditv1.StageRequestReceived) {
		t.Fatalf("counts is %v, with the error %v, for %s", counts, err, line)
	}
	want := expected(t, &event)
	if want.LoggedBytes = uint32(len(bytes.TrimSpace(line))); counts {
		mustEqual(t, want, got, line)
	} else if got.ID != want.ID || got.Received != want.Received || got.LoggedBytes != want.LoggedBytes {
		t.Fatalf("got %+v of %s", got, line)
	}
}

func mustEqual(t *testing.T, want, got model.Request, source []byte) {
	t.Helper()
	// Diff is too slow to call for every event.
	a, b := want, got
	a.Caller, a.Call, b.Caller, b.Call = nil, nil, nil, nil
	if a != b || *want.Call != *got.Call || fmt.Sprintf("%q", *want.Caller) != fmt.Sprintf("%q", *got.Caller) {
		t.Fatalf("-want +got:\n%s\nin %.3000s", gocmp.Diff(want, got), source)
	}
}

func TestRecordedEventsDecodeAsUpstreamDoes(t *testing.T) {
	decoder := NewDecoder()
	for _, recording := range []string{"metadata", "mixed", "operators"} {
		for _, line := range recordedLines(t, recording) {
			compareWithUpstream(t, decoder, line)
		}
	}
}

func TestGeneratedEventsDecodeAsUpstreamDoes(t *testing.T) {
	decoder, encoder := NewDecoder(), upstream.Codecs.LegacyCodec(auditv1.SchemeGroupVersion)
	random := generator{rand.New(rand.NewPCG(1, 2))}
	for range 5000 {
		line, err := runtime.Encode(encoder, random.event())
		if err != nil {
			t.Fatal(err)
		}
		compareWithUpstream(t, decoder, line)
	}
}

type generator struct{ *rand.Rand }

func (g generator) oneOf(choices ...string) string { return choices[g.IntN(len(choices))] }

// text is made of what trips a scanner up.
func (g generator) text() (text string) {
	for range 1 + g.IntN(8) {
		text += g.oneOf("a", "system:node", `"`, `\`, `\\"`, "}", "]", "{", "é", "😀", "\u2028", "<&>", "\n", "\x00", "\t", " ", "%", "+", `"stage":"RequestReceived"`)
	}
	return text
}

func (g generator) texts() (texts []string) {
	for range g.IntN(4) {
		texts = append(texts, g.text())
	}
	return texts
}

func (g generator) body() *runtime.Unknown {
	yes, no := true, false
	meta := metav1.ObjectMeta{Name: g.oneOf("", g.text()), Labels: map[string]string{"name": g.text()}}
	for range g.IntN(3) {
		meta.OwnerReferences = append(meta.OwnerReferences,
			metav1.OwnerReference{Kind: g.text(), Name: g.text(), Controller: []*bool{nil, &yes, &no}[g.IntN(3)]})
	}
	decoy := map[string]any{"metadata": map[string]string{"name": g.text()}, "auditID": g.text(), "list": []any{1.5, nil, g.texts()}}
	value := []any{nil, nil, []any{decoy}, map[string]any{"dryRun": g.texts()}, map[string]any{"data": decoy, "metadata": meta, "spec": decoy}}[g.IntN(5)]
	if value == nil {
		return nil
	}
	raw, _ := json.Marshal(value)
	return &runtime.Unknown{Raw: raw, ContentType: runtime.ContentTypeJSON}
}

func (g generator) event() *auditv1.Event {
	received := time.UnixMicro(1767607200e6 + g.Int64N(3*3600e6))
	e := &auditv1.Event{
		AuditID:   types.UID(g.oneOf(fmt.Sprintf("%08x-0000-4000-8000-%012x", g.Uint32(), g.Uint32()), g.text())),
		Stage:     auditv1.Stage(g.oneOf("RequestReceived", "ResponseStarted", "ResponseComplete", "ResponseComplete", "Panic")),
		Verb:      g.oneOf("get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"),
		UserAgent: g.oneOf("", g.text()),
		User: authnv1.UserInfo{Username: g.oneOf("", "alice", g.text()), Groups: g.texts(), Extra: map[string]authnv1.ExtraValue{
			g.oneOf("authentication.kubernetes.io/node-name", g.text()): g.texts(),
		}},
		RequestObject: g.body(), ResponseObject: g.body(),
		RequestReceivedTimestamp: metav1.NewMicroTime(received),
		StageTimestamp:           metav1.NewMicroTime(received.Add(time.Duration(g.Int64N(3e12) - 1e11))),
		Annotations: map[string]string{
			g.oneOf("k8s.io/deprecated", "audit.k8s.io/truncated", g.text()): g.oneOf("true", "false"),
			g.oneOf("k8s.io/removed-release", g.text()):                      "1.25",
		},
	}
	if g.IntN(4) == 0 {
		e.ImpersonatedUser = &authnv1.UserInfo{Username: g.text(), Groups: g.texts()}
	}
	if g.IntN(8) > 0 {
		e.ResponseStatus = &metav1.Status{Code: g.Int32N(600), Message: g.text()}
	}
	query := url.Values{}
	for _, pair := range [][2]string{
		{"labelSelector", g.text()}, {"fieldSelector", g.text()}, {"limit", g.oneOf("0", "500", "x")}, {"continue", g.text()},
		{"resourceVersion", g.oneOf("", "0", "70")}, {"sendInitialEvents", g.oneOf("true", "false")}, {"dryRun", "All"},
		{"fieldManager", g.text()}, {"command", g.text()},
	} {
		if g.IntN(3) == 0 {
			query.Set(pair[0], pair[1])
		}
	}
	if g.IntN(8) > 0 {
		e.RequestURI, e.ObjectRef = g.route(e.Verb)
	} else {
		e.Verb, e.RequestURI = g.oneOf("get", "post"), g.oneOf("/healthz", "/apis/apps/v1", "/api", "/openapi/v3/apis/apps/v1")
	}
	e.RequestURI = strings.TrimSuffix(e.RequestURI+"?"+query.Encode(), "?")
	return e
}

func (g generator) route(verb string) (string, *auditv1.ObjectReference) {
	ref := &auditv1.ObjectReference{APIGroup: g.oneOf("", "apps"), APIVersion: "v1", Namespace: g.oneOf("", "web", "watch"), Resource: "pods"}
	path := "/apis/apps/v1"
	if ref.APIGroup == "" {
		path = "/api/v1"
	}
	legacy := verb == "watch" && g.IntN(2) == 0
	if legacy {
		path += "/watch"
	}
	if ref.Namespace != "" {
		path += "/namespaces/" + ref.Namespace
	}
	path += "/pods"
	switch named := !slices.Contains([]string{"list", "watch", "create", "deletecollection"}, verb); {
	case named || (legacy || verb == "create") && g.IntN(2) == 0:
		if ref.Name = g.text(); !legacy {
			ref.Subresource = g.oneOf("", "status", "exec")
		}
		path = strings.TrimSuffix(path+"/"+url.PathEscape(ref.Name)+"/"+ref.Subresource, "/")
	case g.IntN(2) == 0:
		ref.Name = g.text() // From a field selector or the body.
	}
	return path, ref
}

func BenchmarkDecode(b *testing.B) {
	for _, recording := range []string{"metadata", "mixed"} {
		lines := recordedLines(b, recording)
		b.Run(recording+"/ours", func(b *testing.B) {
			decoder := NewDecoder()
			var request model.Request
			for i := 0; b.Loop(); i++ {
				if _, err := decoder.Decode(lines[i%len(lines)], &request); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run(recording+"/upstream", func(b *testing.B) {
			decoder := upstream.Codecs.UniversalDeserializer()
			for i := 0; b.Loop(); i++ {
				if _, _, err := decoder.Decode(lines[i%len(lines)], nil, &auditv1.Event{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
