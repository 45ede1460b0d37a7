package wire

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
)

func TestAFailureNamesItsCauseAndNeverTheAddress(t *testing.T) {
	const secret = "/s3cret_word"
	answering := func(handle http.HandlerFunc) string {
		server := httptest.NewServer(handle)
		t.Cleanup(server.Close)
		return server.URL
	}
	refusing := func(status int, body string) string {
		return answering(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", secret)
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		})
	}
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	for address, want := range map[string]string{
		refusing(404, "channel_not_found"):               "404 Not Found (channel_not_found)",
		refusing(500, "Cannot POST "+secret):             "500 Internal Server Error",
		refusing(302, ""):                                "302 Found: give the address",
		strings.Replace(refusing(200, ""), ":", "s:", 1): "HTTP response to HTTPS client",
		strings.TrimPrefix(refusing(200, ""), "http://"): "holds no address",
		refusing(200, "") + "/%zz":                       "holds no address",
		untrusted.URL:                                    "unknown authority",
		answering(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }): "connection broke",
	} {
		err := Post(t.Context(), model.Address{Protocol: model.SlackProtocol, Variable: "HOOK"}, func(string) string { return address + secret }, "", []Message{{}})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") || strings.Contains(err.Error(), "127.0.0.1") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSlackGetsNoMarkupFromAnAddressAsEditorsSaveIt(t *testing.T) {
	bodies := make(chan []byte, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
	}))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "slack.url")
	if err := os.WriteFile(file, []byte("\ufeff"+server.URL+" \r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := Post(t.Context(), model.Address{Protocol: model.SlackProtocol, File: file}, nil, "", []Message{{Text: "<@U1> & *x*"}}); err != nil {
		t.Fatal(err)
	}
	if body := string(<-bodies); !strings.HasPrefix(body, `{"text":"\u0026lt;@U1\u0026gt; \u0026amp; *x*","mrkdwn":false,"parse":"none"`) {
		t.Errorf("Slack got %s", body)
	}
}
