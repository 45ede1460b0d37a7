package logfile

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/kubetoll/kubetoll/ingest/audit"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/recordings"
)

func everyShape(lines []string) map[string]string {
	all := carriers(lines)
	maps.Copy(all, packings(lines))
	maps.Copy(all, layouts(lines))
	return all
}

// decoded is what the lines give without this package.
func decoded(lines []string) (requests []model.Request) {
	decoder := audit.NewDecoder()
	for _, line := range lines {
		var request model.Request
		if must(decoder.Decode([]byte(line), &request)) {
			requests = append(requests, request)
		}
	}
	return requests
}

func TestEveryShapeGivesTheSameRequests(t *testing.T) {
	recorded := strings.Split(recordedLog("mixed"), "\n")[3000:3300]
	for size, lines := range map[string][]string{
		"few":          events(3, 10),
		"many windows": recorded,
		"large events": {event(0, 10), event(1, 600<<10), event(2, 10)},
	} {
		want := describe(decoded(lines))
		for name, input := range everyShape(lines) {
			t.Run(size+"/"+name, func(t *testing.T) {
				batch, summary, err := parse(t, input)
				if err != nil || len(batch.Rejects) > 0 || summary.Events != int64(len(lines)) {
					t.Fatalf("%d events, the rejects %.500v and the error %v", summary.Events, batch.Rejects, err)
				}
				mustMatch(t, describe(batch.Requests), want)
			})
		}
	}
}

func TestWebhookBodiesGiveTheirItems(t *testing.T) {
	bodies := must(os.ReadFile(recordings.Path("metadata", "webhook.jsonl.gz")))
	var items []string
	for lists := json.NewDecoder(must(gzip.NewReader(bytes.NewReader(bodies)))); lists.More(); {
		var list struct{ Items []json.RawMessage }
		must(0, lists.Decode(&list))
		for _, item := range list.Items {
			items = append(items, string(item))
		}
	}
	mustMatch(t, describe(must(ReadAll(bytes.NewReader(bodies)))), describe(decoded(items)))
}

// The other start is as long, so that both meet the window's edges at the same bytes.
func TestALargeBodyReadsTheSameWithTheUsualStartAsWithAnother(t *testing.T) {
	otherStart := strings.Replace(usualListStart, `"metadata"`, `"metadatb"`, 1)
	items, random := strings.Join(events(700, 600), ","), rand.New(rand.NewPCG(3, 4))
	rests := []string{items + "]}", items + `],"more":[` + event(900, 0) + `],"z":1}` + "\n" + event(901, 0), items + "]}" + otherStart + items + "]}"}
	for range 20 {
		cut := random.IntN(len(items))
		rests = append(rests, items[:cut], items[:cut]+"\n"+event(902, 0)+"\n", items[:cut]+"]"+items[cut:]+"]}")
	}
	for i, rest := range rests {
		read := func(start string) string {
			batch, summary, err := parse(t, start+rest)
			return fmt.Sprint(describe(batch.Requests), batch.Rejects, summary, err)
		}
		if got, want := read(usualListStart), read(otherStart); got != want {
			t.Errorf("body %d ends in\n%s\nwant\n%s", i, got[max(0, len(got)-400):], want[max(0, len(want)-400):])
		}
	}
}

func TestSummaryNamesWhatWasFound(t *testing.T) {
	lines := append(events(3, 0), strings.Replace(event(3, 0), "ResponseComplete", "RequestReceived", 1), strings.Replace(event(4, 0), "update", "get", 1))
	_, got, err := parse(t, carriers(lines)["Firehose to S3"])
	want := Summary{
		Files: 1, Formats: []string{"CloudWatch Logs subscription"}, Origins: []string{"arn:aws:eks:::cluster/prod"},
		Period: model.Interval{From: 1767607200_000000, To: 1767607200_000005}, Events: 5, Counted: 4, Reads: 1, Unrelated: 1,
	}
	if err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestCutEventsAreRecovered(t *testing.T) {
	whole := event(1, 400)
	inBody := strings.Index(whole, "x x")
	for cut, text := range map[string]string{
		"in a body":       whole[:inBody+50],
		"marked":          whole[:inBody+50] + "[Truncated...]",
		"marked in a gap": whole[:strings.Index(whole, `"requestObject"`)] + "[Truncated...]",
	} {
		for name, input := range carriers([]string{event(0, 0), text, event(2, 0)}) {
			t.Run(cut+"/"+name, func(t *testing.T) {
				batch, summary, err := parse(t, input)
				if err != nil || len(batch.Requests) != 3 || summary.Recovered != 1 {
					t.Fatalf("%d requests, the rejects %v and the error %v", len(batch.Requests), batch.Rejects, err)
				}
				want := decoded([]string{whole})[0]
				want.Received, want.Ended, want.RequestBytes, want.Flaws = 1767607209*model.Second, 1767607209*model.Second, 0, model.Truncated|model.InferredTime
				mustMatch(t, describe(batch.Requests[1:2]), describe([]model.Request{want}))
			})
		}
	}
	for name, input := range carriers([]string{event(0, 0), whole[:100], event(2, 0)}) {
		if batch, _, err := parse(t, input); err != nil || len(batch.Requests) != 2 || len(batch.Rejects) != 1 {
			t.Errorf("%s with no user left: %d requests, the rejects %v and the error %v", name, len(batch.Requests), batch.Rejects, err)
		}
	}
}

func TestMalformedLinesAreNamedAndSpareTheirNeighbours(t *testing.T) {
	whole := event(9, 20)
	malformed := []string{"garbage", "{}", `{"a":1}`, "{not json}", "[1,2", "null", `{"auditID":5}`, "}", "{", "[", "\x01\xff",
		strings.Replace(whole, `"update"`, "7", 1), strings.Replace(whole, `"verb":`, `"verb" `, 1), event(9, 600<<10)[:500<<10]}
	for size := 1; size < strings.Index(whole, `,"stageTimestamp"`); size++ {
		malformed = append(malformed, whole[:size])
	}
	for _, line := range malformed {
		batch, summary, _ := parse(t, plain([]string{event(0, 0), line, event(1, 0), event(2, 0)}))
		if len(batch.Requests) != 3 || summary.Rejected+summary.FailedCount == 0 || len(batch.Rejects) > 0 && !strings.HasPrefix(batch.Rejects[0].Place, "log:2") {
			t.Errorf("%.400q: %d requests, and the rejects %v", line, len(batch.Requests), batch.Rejects)
		}
	}
}

func TestTornLineKeepsItsSecondEvent(t *testing.T) {
	for _, stage := range []string{"ResponseComplete", "RequestReceived"} {
		whole := strings.Replace(event(0, 20), "ResponseComplete", stage, 1)
		for size := 1; size < len(whole); size++ {
			batch, _, err := parse(t, whole[:size]+event(1, 0)+"\n")
			if err != nil || !slices.Contains(describe(batch.Requests), describe(decoded([]string{event(1, 0)}))[0]) {
				t.Fatalf("torn after %q: the rejects %v and the error %v", whole[:size], batch.Rejects, err)
			}
		}
	}
}

func TestMalformedItemIsNamedByIndex(t *testing.T) {
	for _, count := range []int{3, 2000} {
		lines := events(count, 0)
		lines[count-2] = strings.Replace(lines[count-2], `"update"`, `{"a" "SECRET"}`, 1)
		batch, _, err := parse(t, `{"kind":"EventList","items":[`+strings.Join(lines, ",")+`,null]}`)
		var places []string
		for _, reject := range batch.Rejects {
			places = append(places, reject.Place)
		}
		mustMatch(t, places, []string{fmt.Sprint("log:1 item ", count-2), fmt.Sprint("log:1 item ", count)})
		if err != nil || len(batch.Requests) != count-1 || strings.Contains(fmt.Sprint(batch.Rejects), "SECRET") {
			t.Errorf("%d requests, the rejects %v and the error %v", len(batch.Requests), batch.Rejects, err)
		}
	}
}

func TestEventsThatClientsWroteAreNotCharged(t *testing.T) {
	forged := event(666, 0)
	host := strings.Replace(event(1, 0), `{"k":""}`, `{"items":[`+forged+`],"log":`+quoted(forged)+`}`, 1)
	for _, line := range []string{
		host, strings.Replace(host, `"update"`, "7", 1), host[:strings.Index(host, `],"log"`)+3], klogLine + " " + forged,
		`{"protoPayload":{"serviceName":"other","request":` + forged + `}}`,
	} {
		for name, input := range carriers([]string{event(0, 0), line}) {
			if batch, _, _ := parse(t, input); strings.Contains(fmt.Sprint(describe(batch.Requests)), "c666") {
				t.Errorf("%s charges an event inside %.60q", name, line)
			}
		}
	}
}

func TestOtherFilesAreNoAuditLogs(t *testing.T) {
	for input, want := range map[string]string{
		"":                                    "empty",
		plain([]string{auditdLine}):           "auditd",
		gzipped(plain([]string{klogLine})):    "klog",
		"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR": "image/png",
		"\xfd7zXZ\x00\x00":                    "xz",
		utf16d(event(0, 0), unicode.LittleEndian, unicode.IgnoreBOM):          "saved as UTF-8",
		utf16d(event(0, 0), unicode.BigEndian, unicode.IgnoreBOM):             "saved as UTF-8",
		"kind: Event\napiVersion: audit.k8s.io/v1\nauditID: a\n":              "audit events in YAML",
		"---\ninsertId: a\nprotoPayload:\n  methodName: x\n":                  "--format=json",
		"apiVersion: audit.k8s.io/v1\nkind: Policy\n":                         "an audit policy",
		"apiVersion: v1\nitems: []\nkind: List\n":                             "kubectl -o json",
		"Warning: v1 Endpoints is deprecated\n{\n  \"apiVersion\": \"v1\"\n}": "remove all but the JSON",
		"auditID,stage,verb\n":                                                "empty but for its header",
		"@timestamp,@logStream\n2026-01-05 10:00:00,a\n":                      "a column of whole events",
		"# HELP a b\na 1\n":    "--metrics",
		`{"resourceSpans":[]}`: "--traces",
		`{"Records":[{"eventSource":"eks.amazonaws.com","eventName":"ListClusters"}]}`:     "CloudTrail",
		`{"auditID":"a","requestURI":"/v3/clusters","user":{"name":"u-1"},"method":"GET"}`: "Rancher's own",
		"@timestamp,user.username,verb\n2026-01-05 10:00:00,ana,get\n":                     "without auditID",
		`{"who":"ana","did":"login"}`: `starts with "who", "did"`,
		zipped(zip.Deflate, "[Content_Types].xml", "<Types/>", "xl/workbook.xml", "<workbook/>"): "save its sheet as CSV",
		tarred("event.yaml", "auditID: a\n"):                                                     "audit events in YAML",
		"hello":                                                                                  "no audit event",
		"name,message\nbob,hi\n":                                                                 "no audit event",
		`{"kind":"Pod"}`:                                                                         "no audit event",
		`{"kind":"PodList","items":[]}`:                                                          "no audit event",
		`{"kind":"EventList","apiVersion":"v1","items":[{"kind":"Event","reason":"Pulled"}]}`: "no audit event",
		`{"protoPayload":{"serviceName":"container.googleapis.com"}}`:                         "another service",
		tarred("a", "text", "b", klogLine):                                                    "none of the archive's 2 files",
	} {
		batch, _, err := parse(t, input)
		if !errors.Is(err, ErrNotAuditLog) || !strings.Contains(err.Error(), want) || len(batch.Rejects) > 0 {
			t.Errorf("%.50q gives the rejects %v and the error %v", input, batch.Rejects, err)
		}
	}
	for _, input := range []string{"[]", `{"kind":"EventList","apiVersion":"audit.k8s.io/v1","items":[]}`, gzipped(controlMessage), subscription([]string{klogLine})} {
		if batch, _, err := parse(t, input); err != nil || len(batch.Rejects) > 0 {
			t.Errorf("%.50q gives the rejects %v and the error %v", input, batch.Rejects, err)
		}
	}
}

func TestCutOffInputGivesWhatItHolds(t *testing.T) {
	for _, lines := range [][]string{events(40, 0), strings.Split(recordedLog("metadata"), "\n")[3000:4200]} {
		all, want := everyShape(lines), describe(decoded(lines))
		all["tar"] = tarred("a.log", plain(lines))
		for _, name := range []string{"gzip members", "zstd frames", "must-gather", "zip", "stored zip", "zip in tar", "tar",
			"array", "indented array", "EventLists", "indented EventList", "Event Hubs", "filter-log-events", "Loki", "OTLP"} {
			batch, _, err := parse(t, all[name][:len(all[name])*4/5])
			if !errors.Is(err, ErrDamaged) || len(batch.Requests) < len(want)/3 {
				t.Errorf("%s gives %d of %d requests, and the error %v", name, len(batch.Requests), len(want), err)
				continue
			}
			whole := batch.Answered() - 1
			mustMatch(t, describe(batch.Requests)[:whole], want[:whole])
		}
	}
}

func TestEveryCutOfAnArchiveIsNoticed(t *testing.T) {
	text := plain(events(2, 0))
	for name, archive := range map[string]string{
		"gzip": gzipped(text), "zstd": zstded(text), "tar.gz": gzipped(tarred("a", text)), "zip": zipped(zip.Deflate, "a", text, "b", text),
		"stored zip": zipped(zip.Store, "a", text), "sized zip": zipped(sizeFirst, "a", text),
		"tar": strings.TrimSuffix(tarred("a", text, "b", text), strings.Repeat("\x00", 2*tarBlockBytes-1)),
	} {
		parser := NewParser()
		for size := range len(archive) - 1 {
			if _, err := parser.ParseBytes(t.Context(), "log", []byte(archive[:size]), new(model.Batch)); err == nil {
				t.Errorf("%s cut to %d of %d bytes passes", name, size, len(archive))
				break
			}
		}
	}
	corrupt := strings.Replace(zipped(sizeFirst, "a", text), "c1?", "c2?", 1)
	if _, _, err := parse(t, corrupt); !errors.Is(err, ErrDamaged) {
		t.Errorf("a changed byte gives %v", err)
	}
}

func TestBombsAreRefusedInBoundedMemory(t *testing.T) {
	// Ten gigabytes each.
	bomb := func(pack func(string) string, unit string) string {
		return strings.Repeat(pack(strings.Repeat(unit, (10<<20)/len(unit))), 1024)
	}
	deep := event(0, 0)
	for range maxLayers {
		deep = gzipped(deep)
	}
	for name, input := range map[string]string{
		"zeros":        bomb(gzipped, "\x00"),
		"line feeds":   gzipped(bomb(zstded, "\n")),
		"short lines":  bomb(gzipped, "[\n"),
		"tiny records": bomb(gzipped, "{}"),
		"one string":   zstded(`{"a":"`) + bomb(zstded, "A"),
		"a table":      zstded("@message\n\"") + bomb(zstded, "A"),
		"one event":    gzipped(bomb(zstded, event(0, 100<<10)+"\n")),
		"in a record":  `{"data":"` + base64d(gzipped(bomb(zstded, " "))) + `"}`,
		"members":      zipped(zip.Deflate, slices.Repeat([]string{"member", zstded(strings.Repeat(" ", 10<<20))}, 1024)...),
		"layers":       deep,
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, _, err := parse(t, input)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, ErrTooLarge) && !errors.Is(err, audit.ErrTooLarge) || allocated > 8*audit.MaxEventBytes {
			t.Errorf("%s: %v, after allocating %d MiB", name, err, allocated>>20)
		}
	}
}

func TestOversizeEventSparesItsNeighbours(t *testing.T) {
	batch, _, err := parse(t, plain([]string{event(0, 0), event(1, audit.MaxEventBytes+1<<20), event(2, 0)}))
	if err != nil || len(batch.Requests) != 2 || len(batch.Rejects) != 1 || batch.Rejects[0].Reason != audit.ErrTooLarge.Error() {
		t.Errorf("%d requests, the rejects %v and the error %v", len(batch.Requests), batch.Rejects, err)
	}
}

func TestOptionsAndSourcesEndTheCall(t *testing.T) {
	refusal := errors.New("refused")
	large := []string{event(0, 0), event(1, 3<<20)}
	read := func(options Options, source io.Reader) error {
		parser := NewParser()
		parser.Options = options
		_, err := parser.Parse(t.Context(), "log", source, new(model.Batch))
		return err
	}
	all := everyShape(large)
	for _, name := range []string{"gzip twice", "Lambda", "array", "CRI", "Insights CSV", "zstd frames"} {
		input := all[name]
		if err := read(Options{MaxBytes: 2 << 20}, strings.NewReader(input)); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s past MaxBytes: %v", name, err)
		}
		if err := read(Options{Reserve: func(int) error { return refusal }}, strings.NewReader(input)); !errors.Is(err, refusal) {
			t.Errorf("%s with no memory: %v", name, err)
		}
		if err := read(Options{}, io.MultiReader(strings.NewReader(input[:len(input)/2]), iotest.ErrReader(refusal))); !errors.Is(err, refusal) || errors.Is(err, ErrDamaged) {
			t.Errorf("%s from a failing source: %v", name, err)
		}
	}
	if err := read(Options{Flush: func(*model.Batch) error { return refusal }}, strings.NewReader(plain(events(flushRequests, 0)))); !errors.Is(err, refusal) {
		t.Errorf("a failing Flush: %v", err)
	}
}

// FuzzParse checks that no input panics or hangs, that the summary agrees with the batch, and that
// neither an archive around it nor a Parser's past changes the result.
func FuzzParse(f *testing.F) {
	for _, input := range everyShape([]string{event(0, 0), event(1, 0)}) {
		f.Add([]byte(input))
	}
	for _, input := range carriers([]string{event(0, 0)[:450] + "[Truncated...]"}) {
		f.Add([]byte(input))
	}
	f.Add([]byte(gkeExec))
	used := NewParser()
	used.Options.MaxBytes = 1 << 20
	f.Fuzz(func(t *testing.T, input []byte) {
		var batch, again model.Batch
		summary, err := used.ParseBytes(t.Context(), "log", input, &batch)
		if summary.Counted != int64(len(batch.Requests)) || min(summary.Rejected, maxRejects) > int64(len(batch.Rejects)) {
			t.Fatalf("%d requests and %d rejects, with the summary %+v", len(batch.Requests), len(batch.Rejects), summary)
		}
		if err != nil && !errors.Is(err, ErrNotAuditLog) && !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrTooLarge) {
			t.Fatalf("an error of no known kind: %v", err)
		}
		if err == nil && len(input) < 1<<16 {
			if _, err := used.ParseBytes(t.Context(), "log", []byte(zipped(sizeFirst, "log", string(input))), &again); !errors.Is(err, ErrTooLarge) {
				mustMatch(t, describe(again.Requests), describe(batch.Requests))
			}
		}
	})
}
