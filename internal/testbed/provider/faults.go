package provider

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
)

// Fault is one of the ways in which a call may go wrong.
type Fault int

// The faults.
const (
	None Fault = iota
	Throttled
	// Expired is said of the credentials, and Denied of their rights.
	Expired
	Denied
	// CutOff does what is asked, and hangs up halfway through the answer.
	CutOff
	// Empty is an answer without events or messages, though there are some. Other calls pass.
	Empty
	// StaleToken refuses the token of a log group's page. Other calls pass.
	StaleToken
)

// Faults stands before a service, and answers for it in its own protocol.
type Faults struct {
	Next http.Handler

	mutex sync.Mutex
	pick  func(*http.Request) Fault
}

// Inject lets pick choose each call's fault, one call at a time. Nil ends the faults.
func (f *Faults) Inject(pick func(*http.Request) Fault) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.pick = pick
}

// Always gives every call one fault.
func Always(fault Fault) func(*http.Request) Fault {
	return func(*http.Request) Fault { return fault }
}

// InTurn gives calls the faults, round and round.
func InTurn(faults ...Fault) func(*http.Request) Fault {
	calls := -1
	return func(*http.Request) Fault { calls++; return faults[calls%len(faults)] }
}

func (f *Faults) choose(r *http.Request) Fault {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.pick == nil {
		return None
	}
	return f.pick(r)
}

func (f *Faults) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	token, filters := takePageToken(r)
	switch fault := f.choose(r); {
	case fault == Throttled || fault == Expired || fault == Denied:
		refuse(w, r, fault)
	case fault == Empty && filters:
		_, _ = fmt.Fprintf(w, `{"events":[],"nextToken":%q}`, cmp.Or(token, firstPage))
	case fault == Empty && strings.HasSuffix(r.URL.Path, ":pull"):
		_, _ = io.WriteString(w, "{}")
	case fault == StaleToken && token != "":
		http.Error(w, `{"__type":"InvalidParameterException","message":"The specified nextToken has expired."}`, http.StatusBadRequest)
	case fault == CutOff:
		whole := httptest.NewRecorder()
		f.Next.ServeHTTP(whole, r)
		w.Header().Set("Content-Length", strconv.Itoa(whole.Body.Len()))
		w.WriteHeader(whole.Code)
		_, _ = w.Write(whole.Body.Next(whole.Body.Len() / 2))
	default:
		f.Next.ServeHTTP(w, r)
	}
}

// firstPage follows an empty first page. The service behind never sees it.
const firstPage = "first-page"

func takePageToken(r *http.Request) (token string, filters bool) {
	if !strings.HasSuffix(r.Header.Get("X-Amz-Target"), ".FilterLogEvents") {
		return "", false
	}
	var fields map[string]json.RawMessage
	_ = json.NewDecoder(r.Body).Decode(&fields)
	if _ = json.Unmarshal(fields["nextToken"], &token); token == firstPage {
		delete(fields, "nextToken")
	}
	body, _ := json.Marshal(fields)
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return token, true
}

func refuse(w http.ResponseWriter, r *http.Request, fault Fault) {
	type answer struct {
		status int
		code   string
	}
	// Each list is for Throttled, Expired and Denied.
	answers, body := []answer{{503, "SlowDown"}, {400, "ExpiredToken"}, {403, "AccessDenied"}}, "<Error><Code>%s</Code><Message>injected</Message></Error>"
	switch {
	case isLogs(r):
		answers, body = []answer{{400, "ThrottlingException"}, {400, "ExpiredTokenException"}, {400, "AccessDeniedException"}}, `{"__type":%q,"message":"injected"}`
	case isGoogle(r):
		answers, body = []answer{{429, "RESOURCE_EXHAUSTED"}, {401, "UNAUTHENTICATED"}, {403, "PERMISSION_DENIED"}}, `{"error":{"status":%q,"message":"injected"}}`
	case isAzure(r):
		answers = []answer{{503, "ServerBusy"}, {403, "AuthenticationFailed"}, {403, "AuthorizationPermissionMismatch"}}
	case r.URL.Path == "/":
		body = "<ErrorResponse>" + body + "</ErrorResponse>"
	}
	w.WriteHeader(answers[fault-Throttled].status)
	_, _ = fmt.Fprintf(w, body, answers[fault-Throttled].code)
}
