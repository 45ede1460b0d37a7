package webhook_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kubetoll/kubetoll/ingest/webhook"
	"github.com/kubetoll/kubetoll/internal/model"
)

type memorySink struct {
	mu       sync.Mutex
	requests int
	rejects  []model.Reject
	// before runs at each write, and may fail it.
	before func(cluster string) error
}

func (s *memorySink) Write(_ context.Context, batches ...model.Batch) error {
	for _, batch := range batches {
		if s.before != nil {
			if err := s.before(batch.Cluster); err != nil {
				return err
			}
		}
		s.mu.Lock()
		s.requests, s.rejects = s.requests+len(batch.Requests), append(s.rejects, batch.Rejects...)
		s.mu.Unlock()
	}
	return nil
}

// newServer takes "prod-token" for the cluster prod, and so on.
func newServer(sink model.Sink) *http.Server {
	log, mux := slog.New(slog.DiscardHandler), http.NewServeMux()
	mux.Handle(webhook.Route, webhook.NewHandler(webhook.Options{Sink: sink, Log: log, ClusterOf: func(token string) (string, error) {
		if token == "unreadable" {
			return "", errors.New("the file is corrupt")
		} else if cluster, ok := strings.CutSuffix(token, "-token"); ok {
			return cluster, nil
		}
		return "", nil
	}}))
	return webhook.NewServer(mux, nil, log)
}

func post(server *http.Server, cluster, body string, headers ...string) *httptest.ResponseRecorder {
	request, answer := httptest.NewRequest(http.MethodPost, "/audit/"+cluster, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+cluster+"-token")
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	server.Handler.ServeHTTP(answer, request)
	return answer
}

const event = `{"auditID":"a","stage":"ResponseComplete","requestURI":"/version","verb":"get","user":{"username":"alice"},` +
	`"requestReceivedTimestamp":"2025-03-04T05:06:07.000000Z","stageTimestamp":"2025-03-04T05:06:07.100000Z"}`

func list(events ...string) string {
	return `{"kind":"EventList","apiVersion":"audit.k8s.io/v1","items":[` + strings.Join(events, ",") + "]}"
}

func padded(bytes int) string {
	return `{"responseObject":"` + strings.Repeat("x", bytes) + `",` + event[1:]
}

func packed(text string) string {
	var out bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = io.WriteString(writer, text)
	_ = writer.Close()
	return out.String()
}

func quoted(text string) string {
	out, _ := json.Marshal(text)
	return string(out)
}

func TestBodies(t *testing.T) {
	t.Parallel()
	megabytes := func(n int, of string) string { return strings.Repeat(packed(strings.Repeat(of, 1<<20/len(of))), n) }
	for _, test := range []struct {
		name, body                string
		status, requests, rejects int
	}{
		{"an EventList", list(event, event), 200, 2, 0},
		{"an empty one", list(), 200, 0, 0},
		{"gzip", packed(list(event)), 200, 1, 0},
		{"JSON lines", event + "\n" + event + "\n", 200, 2, 0},
		{"Fluent Bit's array", `[{"date":1741064767.1,"log":` + quoted(event) + `},{"date":1741064767.2,` + event[1:] + `]`, 200, 2, 0},
		{"Vector's lines", `{"message":` + quoted(event) + `,"source_type":"file"}` + "\n", 200, 1, 0},
		{"a malformed event between good ones", list(event, `{"auditID":"b","verb":"get","stage":7}`, event), 200, 2, 1},
		{"more events than one write takes", list(slices.Repeat([]string{event}, 10_000)...), 200, 10_000, 0},
		{"a large event", list(event, padded(20<<20), event), 200, 3, 0},
		{"nothing", "", 400, 0, 0},
		{"no JSON", "not json", 400, 0, 0},
		{"another kind", `{"kind":"Pod"}`, 400, 0, 0},
		{"another kind of list", `{"kind":"PodList","items":[{"metadata":{"name":"a"}}]}`, 400, 0, 0},
		{"a list that is cut off", list(event, event)[:len(event)+100], 400, 0, 0},
		{"gzip that is cut off", packed(list(event))[:100], 400, 0, 0},
		{"endless nesting", `{"kind":"EventList","items":[{"requestObject":` + strings.Repeat("[", 200_000), 400, 0, 0},
		{"a bomb", packed(`{"kind":"EventList","items":[`) + megabytes(300, " "), 413, 0, 0},
		{"too much after decompression", strings.Repeat(packed(padded(1<<20)+"\n"), 257), 413, 0, 0},
		{"an event over the limit", packed(`{"kind":"EventList","items":[{"auditID":"a","responseObject":"`) + megabytes(65, "x") + packed(`"}]}`), 413, 0, 0},
	} {
		sink := new(memorySink)
		answer := post(newServer(sink), "prod", test.body)
		if answer.Code != test.status || sink.requests != test.requests || len(sink.rejects) != test.rejects {
			t.Errorf("%s: got %d, %d requests and %d rejects: %s", test.name, answer.Code, sink.requests, len(sink.rejects), answer.Body)
		}
		for _, reject := range sink.rejects {
			if !strings.HasPrefix(reject.Place, "batch from ") || !strings.HasSuffix(reject.Place, "item 1") {
				t.Errorf("%s: the reject's place is %q", test.name, reject.Place)
			}
		}
	}
}

func TestRejectsPastThoseThatAreNamedStillCount(t *testing.T) {
	t.Parallel()
	sink := new(memorySink)
	answer := post(newServer(sink), "prod", list(append(slices.Repeat([]string{`{"auditID":"b","stage":7}`}, 10_050), event)...))
	if last := sink.rejects[len(sink.rejects)-1]; answer.Body.String() != `{"requests":1,"rejected":10050}` || !strings.HasPrefix(last.Reason, "50 more events") {
		t.Errorf("the answer is %s, and the last reject %v", answer.Body, last)
	}
}

func TestAuthorization(t *testing.T) {
	for header, want := range map[string]int{
		"bearer prod-token": 200, "Basic " + base64.StdEncoding.EncodeToString([]byte("shipper:prod-token")): 200,
		"": 401, "Bearer ": 401, "Bearer wrong": 401, "prod-token": 401, "Bearer staging-token": 403, "Bearer unreadable": 503,
	} {
		sink := new(memorySink)
		if answer := post(newServer(sink), "prod", list(event), "Authorization", header); answer.Code != want || (sink.requests > 0) != (want == 200) {
			t.Errorf("%q: got %d and %d requests, want %d", header, answer.Code, sink.requests, want)
		}
	}
}

func TestAFailedWriteIsNotAcknowledged(t *testing.T) {
	server := newServer(&memorySink{before: func(string) error { return errors.New("password=s3cr3t") }})
	for _, events := range []int{1, 10_000} {
		answer := post(server, "prod", list(slices.Repeat([]string{event}, events)...))
		if answer.Code != 503 || answer.Header().Get("Retry-After") != "3" || strings.Contains(answer.Body.String(), "s3cr3t") {
			t.Errorf("%d events: got %d, %v: %s", events, answer.Code, answer.Header(), answer.Body)
		}
	}
}

func TestFirehose(t *testing.T) {
	delivery := func(messages ...string) string {
		var records []string
		for _, message := range messages {
			records = append(records, `{"data":"`+base64.StdEncoding.EncodeToString([]byte(packed(message)))+`"}`)
		}
		return `{"requestId":"r-1","timestamp":1741064767000,"records":[` + strings.Join(records, ",") + "]}"
	}
	logged := func(text string) string {
		return `{"messageType":"DATA_MESSAGE","logStream":"kube-apiserver-audit-0","logEvents":[{"message":` + quoted(text) + `}]}`
	}
	record := strings.Trim(strings.TrimPrefix(delivery(logged(padded(1<<20))), `{"requestId":"r-1","timestamp":1741064767000,"records":`), "[]}") + "}"
	for _, test := range []struct {
		key, body        string
		status, requests int
	}{
		{"prod-token", delivery(logged(event), `{"messageType":"CONTROL_MESSAGE","logEvents":[]}`, logged(event)), 200, 2},
		{"prod-token", packed(delivery(logged("I0304 05:06:07 leaderelection.go:1] renewed"))), 200, 0},
		{"prod-token", "not json", 400, 0},
		// Firehose would drop these for good on 413.
		{"prod-token", `{"requestId":"r-1","records":[` + strings.Repeat(record+",", 269) + record + "]}", 200, 270},
		{"prod-token", packed(`{"requestId":"r-1","records":[`) + strings.Repeat(packed(strings.Repeat(" ", 1<<20)), 300), 400, 0},
		{"wrong", delivery(logged(event)), 401, 0},
	} {
		sink := new(memorySink)
		answer := post(newServer(sink), "prod", test.body, "Authorization", "", "X-Amz-Firehose-Access-Key", test.key, "X-Amz-Firehose-Request-Id", "r-1")
		var reply struct {
			RequestID, ErrorMessage string
			Timestamp               int64
		}
		err := json.Unmarshal(answer.Body.Bytes(), &reply)
		if err != nil || answer.Code != test.status || sink.requests != test.requests ||
			reply.RequestID != "r-1" || reply.Timestamp < 1e12 || (reply.ErrorMessage == "") != (test.status == 200) {
			t.Errorf("want %d and %d requests, got %d and %d: %s", test.status, test.requests, answer.Code, sink.requests, answer.Body)
		}
	}
}

func TestEntriesOfAnotherClusterStayWithTheToken(t *testing.T) {
	var log bytes.Buffer
	var written []string
	mux := http.NewServeMux()
	mux.Handle(webhook.Route, webhook.NewHandler(webhook.Options{
		Sink: &memorySink{before: func(cluster string) error { written = append(written, cluster); return nil }},
		Log:  slog.New(slog.NewTextHandler(&log, nil)), ClusterOf: func(string) (string, error) { return "prod", nil },
	}))
	for _, named := range []string{"prod", "staging", "staging"} {
		post(&http.Server{Handler: mux}, "prod", `{"messageType":"DATA_MESSAGE","logGroup":"/aws/eks/`+named+`/cluster","logEvents":[{"message":`+quoted(event)+`}]}`)
	}
	if !slices.Equal(written, []string{"prod", "prod", "prod"}) || strings.Count(log.String(), "\n") != 1 || !strings.Contains(log.String(), "cluster/staging") {
		t.Errorf("wrote to %q, and logged %s", written, &log)
	}
}

func TestOneClusterCannotCrowdOutAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck := make(chan struct{})
		server := newServer(&memorySink{before: func(cluster string) error {
			if cluster == "noisy" {
				<-stuck
			}
			return nil
		}})
		answers := make(chan int, 300)
		for range cap(answers) {
			go func() { answers <- post(server, "noisy", list(event)).Code }()
		}
		synctest.Wait()
		if answer := post(server, "quiet", list(event)); answer.Code != 200 {
			t.Errorf("the quiet cluster got %d", answer.Code)
		}
		time.Sleep(time.Minute)
		close(stuck)
		count := map[int]int{}
		for range cap(answers) {
			count[<-answers]++
		}
		if count[200] == 0 || count[503] == 0 || len(count) != 2 {
			t.Errorf("the noisy cluster's posts should be taken or put off, and got %v", count)
		}
	})
}

// pipeListener accepts one end of a pipe, whose deadlines follow a test's clock.
type pipeListener struct {
	net.Listener
	connections chan net.Conn
}

func (l pipeListener) Accept() (net.Conn, error) {
	if connection, open := <-l.connections; open {
		return connection, nil
	}
	return nil, net.ErrClosed
}
func (l pipeListener) Close() error { close(l.connections); return nil }

func TestASlowSenderIsCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, accepted := net.Pipe()
		defer client.Close()
		server, listener := newServer(new(memorySink)), pipeListener{connections: make(chan net.Conn, 1)}
		defer server.Close()
		listener.connections <- accepted
		go func() { _ = server.Serve(listener) }()
		began := time.Now()
		fmt.Fprint(client, "POST /audit/prod HTTP/1.1\r\nHost: kubetoll\r\nAuthorization: Bearer prod-token\r\nContent-Length: 1000\r\n\r\n")
		for range 9 {
			fmt.Fprint(client, " ")
			time.Sleep(time.Second)
		}
		response, err := http.ReadResponse(bufio.NewReader(client), nil)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusRequestTimeout || time.Since(began) > 11*time.Second {
			t.Errorf("got %d after %s", response.StatusCode, time.Since(began))
		}
		client.Close()
		time.Sleep(time.Second) // the server lingers before it closes
	})
}

// Posts that wait their turn hold HTTP/2's window, which those under way need.
func TestLargePostsShareOneConnection(t *testing.T) {
	t.Parallel()
	sink := new(memorySink)
	server := httptest.NewUnstartedServer(nil)
	server.Config, server.EnableHTTP2 = newServer(sink), true
	server.StartTLS()
	defer server.Close()
	send := func(body string) {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+"/audit/prod", strings.NewReader(body))
		request.Header.Set("Authorization", "Bearer prod-token")
		response, err := server.Client().Do(request)
		if err != nil {
			t.Error(err)
			return
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK || response.ProtoMajor != 2 {
			t.Errorf("got %s over %s", response.Status, response.Proto)
		}
	}
	send(list())
	body := list(slices.Repeat([]string{padded(100_000)}, 90)...)
	var senders sync.WaitGroup
	for range 12 {
		senders.Go(func() { send(body) })
	}
	if senders.Wait(); sink.requests != 12*90 {
		t.Errorf("got %d requests", sink.requests)
	}
}
