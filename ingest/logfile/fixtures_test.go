package logfile

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"encoding/base64"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/recordings"
)

const (
	wrapperTimeText = "2026-01-05T10:00:09.000Z"
	wrapperMillis   = "1767607209000"
	klogLine        = `I0105 10:00:00.123456       1 httplog.go:132] "HTTP" verb="GET"`
	auditdLine      = "type=SYSCALL msg=audit(1767607200.1:7): arch=c000003e success=yes"
)

// event is the nth of a series of events, with a body of some length.
func event(n, bodyBytes int) string {
	return fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Request","auditID":"00000000-0000-4000-8000-%012d",`+
		`"stage":"ResponseComplete","requestURI":"/api/v1/namespaces/web/configmaps/c%[1]d?fieldManager=a\u0026x=y","verb":"update",`+
		`"user":{"username":"zoë %d","groups":["system:authenticated"]},"userAgent":"kubectl/v1.34 (linux/amd64), \"quoted\"",`+
		`"objectRef":{"resource":"configmaps","namespace":"web","name":"c%[1]d","apiVersion":"v1"},"responseStatus":{"metadata":{},"code":200},`+
		`"requestObject":{"data":{"k":"%[3]s"}},"requestReceivedTimestamp":"2026-01-05T10:00:00.%06[1]dZ","stageTimestamp":"2026-01-05T10:00:01.000000Z"}`,
		n, n%3, strings.Repeat("x ", bodyBytes/2))
}

func events(count, bodyBytes int) (lines []string) {
	for n := range count {
		lines = append(lines, event(n, bodyBytes))
	}
	return lines
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func recordedLog(recording string) string {
	return string(must(recordings.Unpack(recording, "audit.log.gz")))
}

// parsers are reused, as the webhook reuses them.
var parsers = sync.Pool{New: func() any { return NewParser() }}

func parse(t testing.TB, input string) (model.Batch, Summary, error) {
	var batch model.Batch
	parser := parsers.Get().(*Parser)
	defer parsers.Put(parser)
	summary, err := parser.Parse(t.Context(), "log", strings.NewReader(input), &batch)
	return batch, summary, err
}

// describe puts requests in a form that can be compared.
func describe(requests []model.Request) (lines []string) {
	for _, r := range requests {
		if r.Stage == model.RequestReceived {
			continue
		}
		caller, call := *r.Caller, *r.Call
		// Wrappers rewrite events, and so their lengths.
		r.Caller, r.Call, r.LoggedBytes, r.EarlierBytes = nil, nil, 0, 0
		lines = append(lines, fmt.Sprint(r, caller, call))
	}
	return lines
}

func mustMatch(t *testing.T, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("at %d:\n got %s\nwant %s", i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("got %d, want %d; the first are %.300q", len(got), len(want), got[:min(len(got), 3)])
	}
}

func quoted(text string) string { return string(must(json.Marshal(text))) }

// each puts every line in place of <@> in pattern, or as a JSON string in place of "@".
func each(lines []string, pattern, separator string) string {
	var out []string
	for _, line := range lines {
		out = append(out, strings.NewReplacer(`"@"`, quoted(line), "<@>", line).Replace(pattern))
	}
	return strings.Join(out, separator)
}

func plain(lines []string) string { return strings.Join(lines, "\n") + "\n" }

func indented(text string) string {
	var out bytes.Buffer
	must(0, json.Indent(&out, []byte(text), "", "  "))
	return out.String()
}

func written(text string, open func(io.Writer) io.WriteCloser) string {
	var out strings.Builder
	writer := open(&out)
	must(io.WriteString(writer, text))
	must(0, writer.Close())
	return out.String()
}

func gzipped(text string) string {
	return written(text, func(w io.Writer) io.WriteCloser { return must(gzip.NewWriterLevel(w, gzip.BestSpeed)) })
}

func zstded(text string) string {
	return written(text, func(w io.Writer) io.WriteCloser {
		return must(zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest)))
	})
}

func base64d(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func utf16d(text string, order unicode.Endianness, mark unicode.BOMPolicy) string {
	return must(unicode.UTF16(order, mark).NewEncoder().String(text))
}

// tarred and zipped take pairs of name and content.
func tarred(members ...string) string {
	var out strings.Builder
	archive := tar.NewWriter(&out)
	must(0, archive.WriteHeader(&tar.Header{Name: "logs/", Typeflag: tar.TypeDir}))
	for pair := range slices.Chunk(members, 2) {
		must(0, archive.WriteHeader(&tar.Header{Name: pair[0], Size: int64(len(pair[1]))}))
		must(io.WriteString(archive, pair[1]))
	}
	must(0, archive.Close())
	return out.String()
}

// sizeFirst stands for a stored member whose header gives its size, as tools write to a file.
const sizeFirst = 0xffff

func zipped(method uint16, members ...string) string {
	var out strings.Builder
	archive := zip.NewWriter(&out)
	must(archive.Create("logs/"))
	for pair := range slices.Chunk(members, 2) {
		header, create := zip.FileHeader{Name: pair[0], Method: method}, archive.CreateHeader
		if size := uint64(len(pair[1])); method == sizeFirst {
			header = zip.FileHeader{Name: pair[0], CRC32: crc32.ChecksumIEEE([]byte(pair[1])), CompressedSize64: size, UncompressedSize64: size}
			create = archive.CreateRaw
		}
		must(io.WriteString(must(create(&header)), pair[1]))
	}
	must(0, archive.Close())
	return out.String()
}

func tabulated(comma rune, header []string, lines []string, row func(line string) []string) string {
	var out strings.Builder
	writer := csv.NewWriter(&out)
	writer.Comma, writer.UseCRLF = comma, true
	if header != nil {
		must(0, writer.Write(header))
	}
	for _, line := range lines {
		must(0, writer.Write(row(line)))
	}
	writer.Flush()
	return out.String()
}

// split writes each line in pieces, as a container runtime does.
func split(lines []string, piece func(text string, last bool) string) string {
	var out strings.Builder
	for _, line := range lines {
		for runes := []rune(line); len(runes) > 0; {
			size := min(len(runes), max(97, len(line)/5))
			out.WriteString(piece(string(runes[:size]), size == len(runes)) + "\n")
			runes = runes[size:]
		}
	}
	return out.String()
}

func criLog(lines []string) string {
	return split(lines, func(text string, last bool) string {
		return wrapperTimeText + " stdout " + map[bool]string{true: "F", false: "P"}[last] + " " + text + "\n" + wrapperTimeText + " stderr F " + klogLine
	})
}

func subscription(lines []string) string {
	return `{"messageType":"DATA_MESSAGE","logGroup":"/aws/eks/prod/cluster","logStream":"kube-apiserver-audit-0","logEvents":[` +
		each(lines, `{"id":"1","timestamp":`+wrapperMillis+`,"message":"@"}`, ",") + `]}`
}

const controlMessage = `{"messageType":"CONTROL_MESSAGE","logEvents":[{"message":"CWL CONTROL MESSAGE"}]}`

// carriers keep the event as text, beside a time of their own, so they can carry one that is cut short.
func carriers(lines []string) map[string]string {
	const when, millis = wrapperTimeText, wrapperMillis
	mixed := append([]string{klogLine}, lines...)
	azure := `{"category":"kube-audit","properties":{"log":"@","stream":"stdout"},"time":"` + when + `"}`
	timeAndLine := func(line string) []string { return []string{"2026-01-05 10:00:09.000", line} }
	return map[string]string{
		"S3 export":         gzipped(each(mixed, when+" <@>\n", "")),
		"filter-log-events": indented(`{"events":[` + each(mixed, `{"timestamp":`+millis+`,"message":"@"}`, ",") + `],"searchedLogStreams":[]}`),
		"Go SDK":            each(lines, `{"LogStreamName":"kube-apiserver-audit-0","Message":"@","Timestamp":`+millis+`}`, "\n"),
		"aws text output":   each(lines, "EVENTS\t3714\t"+millis+"\tkube-apiserver-audit-0\t<@>\n", ""),
		"Insights CSV":      tabulated(',', []string{"@timestamp", "@message"}, mixed, timeAndLine),
		"spreadsheet":       byteOrderMark + "sep=;\r\nAudit export;\r\n\r\n" + tabulated(';', []string{" @Timestamp", "@Message "}, lines, timeAndLine) + ";\r\n",
		"Macintosh CSV":     strings.ReplaceAll(tabulated(',', []string{"@timestamp", "@message"}, lines, timeAndLine), "\r\n", "\r"),
		"Kibana's original": tabulated(',', []string{"@timestamp", "event.original"}, lines, func(line string) []string { return []string{"Jan 5, 2026 @ 10:00:09.000", line} }),
		"any column":        "Audit export,\n" + tabulated(',', []string{"time", "k8s payload"}, mixed, timeAndLine),
		"unquoted TSV":      "time\tpayload\n" + each(lines, when+"\t<@>\n", ""),
		"logfmt":            each(lines, when+` app=audit log="@"`, "\n"),
		"CSV with no head":  tabulated('\t', nil, lines, timeAndLine),
		"Insights JSON":     indented("[" + each(mixed, `{"@timestamp":"2026-01-05 10:00:09.000","@message":"@"}`, ",") + "]"),
		"get-query-results": indented(`{"results":[` + each(mixed, `[{"field":"@message","value":"@"},{"field":"@timestamp","value":"2026-01-05 10:00:09.000"}]`, ",") + `],"status":"Complete"}`),
		"Firehose to S3":    gzipped(gzipped(controlMessage) + gzipped(subscription(mixed[:2])) + gzipped(subscription(mixed[2:]))),
		"Firehose to HTTP":  `{"requestId":"1","timestamp":1,"records":[{"data":"` + base64d(gzipped(controlMessage)) + `"},{"data":"` + base64d(gzipped(subscription(mixed))) + `"}]}`,
		"Lambda":            `{"awslogs":{"data":"` + base64d(gzipped(subscription(lines))) + `"}}`,
		"Kinesis":           `{"Records":[{"kinesis":{"data":"` + base64d(subscription(lines)) + `"}}]}`,
		"base64":            base64d(gzipped(subscription(lines))) + "\n",
		"Event Hubs":        `{"records": [` + each(mixed, azure, ",") + `]}`,
		"Azure storage":     each(mixed, azure, "\r\n"),
		"AzureDiagnostics": tabulated(',', []string{"TimeGenerated [UTC]", "Category", "log_s"}, lines, func(line string) []string {
			return []string{"1/5/2026, 10:00:09.000 AM", "kube-audit", line}
		}),
		"Log Analytics API": `{"tables":[{"columns":[{"name":"TimeGenerated"},{"name":"log_s"}],"rows":[` + each(lines, `["`+when+`","@"]`, ",") + `]}]}`,
		"OTLP": indented(`{"resourceLogs":[{"resource":{},"scopeLogs":[{"logRecords":[` +
			each(append([]string{auditdLine}, lines...), `{"timeUnixNano":"`+millis+`000000","body":{"stringValue":"@"}}`, ",") + `]}]}]}`),
		"Fluent Bit":      each(mixed, `{"date":1767607209.0,"log":"@"}`, "\n"),
		"Fluent Bit file": each(lines, `kube.audit: [1767607209.000000000, {"log":"@"}]`, "\n"),
		"Fluentd":         each(lines, "2026-01-05T10:00:09+00:00\taudit\t"+`{"message":"@"}`, "\n"),
		"Vector":          "[" + each(mixed, `{"file":"audit.log","message":"@","timestamp":"`+when+`"}`, ",") + "]",
		"Filebeat":        each(lines, `{"@timestamp":"`+when+`","event":{"original":"@"},"log":{"offset":1},"message":"@"}`, "\n"),
		"Elasticsearch":   `{"took":1,"hits":{"total":{"value":1},"hits":[` + each(mixed, `{"_source":{"@timestamp":"`+when+`","message":"@"}}`, ",") + `]}}`,
		"Loki": `{"status":"success","data":{"resultType":"streams","result":[{"stream":{"job":"audit"},"values":[` +
			each(mixed, `["`+millis+`000000","@"]`, ",") + `]}],"stats":{}}}`,
		"logcli":       each(lines, when+` {job="audit"}  <@>`, "\n"),
		"logcli jsonl": each(lines, `{"labels":{},"line":"@","timestamp":"`+when+`"}`, "\n"),
		"Splunk":       each(lines, `{"preview":false,"result":{"_raw":"@","_time":"2026-01-05T10:00:09.000+0000"}}`, "\n"),
		"CRI":          criLog(lines),
		"Docker": split(mixed, func(text string, last bool) string {
			return `{"log":` + quoted(text+map[bool]string{true: "\n"}[last]) + `,"stream":"stdout","time":"` + when + `"}`
		}),
		"shipped CRI": split(lines, func(text string, last bool) string {
			return `{"time":"` + when + `","stream":"stdout","logtag":"` + map[bool]string{true: "F", false: "P"}[last] + `","log":` + quoted(text) + `}`
		}),
		"shipped Docker": each(lines, `{"log":"@","stream":"stdout","time":"`+when+`"}`, "\n"),
	}
}

// packings are the layers around a plain log.
func packings(lines []string) map[string]string {
	text, half := plain(lines), len(lines)/2
	first, second := plain(lines[:half]), plain(lines[half:])
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	return map[string]string{
		"gzip members": gzipped(text[:100]) + gzipped(text[100:]),
		"gzip twice":   gzipped(gzipped(text)),
		"zstd frames":  zstded(first) + zstded(second),
		"must-gather":  gzipped(tarred("audit_logs/kube-apiserver/a.log.gz", gzipped(first), "timestamp", "today", "audit_logs/kube-apiserver/b.log", second)),
		"zip":          zipped(zip.Deflate, "a.log", first, "logo.png", "\x89PNG\r\n\x1a\n\x00\x00", "b.log", second),
		"stored zip":   zipped(zip.Store, "a.log.gz", gzipped(first), "b.zip", zipped(zip.Store, "b.log", second)),
		"zip in tar":   tarred("a.zip", zipped(sizeFirst, "a.log", first, "b.log", second)),
		"PowerShell":   utf16d(crlf, unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":     utf16d(text, unicode.BigEndian, unicode.UseBOM),
	}
}

// layouts keep the event as an object.
func layouts(lines []string) map[string]string {
	text, half := plain(lines), len(lines)/2
	list := func(lines []string) string {
		return `{"kind":"EventList","apiVersion":"audit.k8s.io/v1","metadata":{},"items":[` + strings.Join(lines, ",") + `]}`
	}
	var documents, columns []string
	for _, line := range lines {
		documents = append(documents, indented(line))
		columns = append(columns, strings.NewReplacer(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","level"`, `{"Level"`,
			`"auditID"`, `"AuditId"`, `"stage"`, `"Stage"`, `"requestURI"`, `"RequestUri"`, `"verb"`, `"Verb"`, `"user":`, `"User":`,
			"requestReceivedTimestamp", "RequestReceivedTime", "stageTimestamp", "StageReceivedTime").Replace(line))
	}
	header := []string{"AuditId", "Stage", "RequestUri", "Verb", "User", "userAgent", "objectRef", "responseStatus", "requestObject", "responseObject",
		"annotations", "RequestReceivedTime", "StageReceivedTime"}
	return map[string]string{
		"no final line feed": strings.Join(lines, "\r\n"),
		"joined files":       byteOrderMark + plain(lines[:half]) + "\n \n" + byteOrderMark + plain(lines[half:]),
		"copytruncate":       strings.Repeat("\x00", 2*headBytes) + text,
		"one line":           strings.Join(lines, ""),
		"indented events":    plain(documents),
		"array":              "[" + strings.Join(lines, ", ") + "]",
		"indented array":     indented("[" + strings.Join(lines, ",") + "]"),
		"array of lines":     "[" + strings.Join(lines, ",\n") + "]\n",
		"commas first":       "[ " + strings.Join(lines, "\n, ") + "\n]\n",
		"EventLists":         list(lines[:half]) + "\n" + list(nil) + "\n" + list(lines[half:]),
		"indented EventList": indented(list(lines)),
		"jq without -r":      each(lines, `"@"`, "\n"),
		"node-logs":          each(lines, "ip-10-0-1-7.ec2.internal <@>\n", ""),
		"kubectl logs":       each(lines, "[pod/kube-apiserver/main] <@>\n[pod/kube-apiserver/main] "+klogLine+"\n", ""),
		"Insights objects":   indented("[" + each(lines, `{"@timestamp":"2026-01-05 10:00:09.000","@message":<@>}`, ",") + "]"),
		"Filebeat objects":   each(lines, `{"@timestamp":"`+wrapperTimeText+`","kubernetes":{"audit":<@>}}`, "\n"),
		"ViaQ":               `{"log_type":"audit","message":"` + auditdLine + "\"}\n" + strings.ReplaceAll(text, `"level"`, `"timestamp":"2027-01-01T00:00:00Z","log_type":"audit","k8s_audit_level"`),
		"AKSAudit JSON":      "[" + strings.Join(columns, ",\n") + "]",
		"AKSAudit CSV": tabulated(',', header, columns, func(line string) (cells []string) {
			var row map[string]json.RawMessage
			must(0, json.Unmarshal([]byte(line), &row))
			for _, name := range header {
				cell := string(row[name])
				_ = json.Unmarshal(row[name], &cell) // An object stays as it is.
				cells = append(cells, cell)
			}
			return cells
		}),
	}
}
