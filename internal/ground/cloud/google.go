package cloud

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/kubetoll/kubetoll/internal/ground/retry"
)

// googleTokens come from Application Default Credentials. GKE needs the address to know an account by name.
func googleTokens() oauth2.TokenSource {
	return tokens(func(ctx context.Context) (*oauth2.Token, error) {
		source, err := google.DefaultTokenSource(ctx, "https://www.googleapis.com/auth/cloud-platform", "https://www.googleapis.com/auth/userinfo.email")
		if err != nil {
			return nil, err
		}
		return source.Token()
	})
}

// GoogleAPI calls one of Google's JSON APIs. Its client libraries would bring gRPC, for five calls.
type GoogleAPI struct {
	base   string
	client *http.Client
}

// Google returns the API at a host or, without credentials, at an emulator's address if that is given.
func Google(host, emulator string) *GoogleAPI {
	const idleConnections = 32
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = idleConnections
	if emulator == "" {
		return &GoogleAPI{"https://" + host, &http.Client{Transport: &oauth2.Transport{Source: googleTokens(), Base: transport}}}
	}
	if !strings.Contains(emulator, "://") {
		emulator = "http://" + emulator
	}
	return &GoogleAPI{strings.TrimSuffix(emulator, "/"), &http.Client{Transport: transport}}
}

// Call gets a path or, given a question, posts that. It decodes the answer unless that is nil.
func (g *GoogleAPI) Call(ctx context.Context, path string, question, answer any) (err error) {
	var body []byte
	if question != nil {
		if body, err = json.Marshal(question); err != nil {
			return err
		}
	}
	content, err := g.Open(ctx, path, http.Header{"Content-Type": {"application/json"}}, body)
	if err != nil {
		return err
	}
	defer content.Close()
	if answer == nil {
		_, err = io.Copy(io.Discard, content)
		return err
	}
	return json.NewDecoder(content).Decode(answer)
}

// Open is Call for bytes. It tries again where Google says that that may help.
func (g *GoogleAPI) Open(ctx context.Context, path string, header http.Header, body []byte) (content io.ReadCloser, err error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	err = retry.Policy{First: 250 * time.Millisecond, Longest: 10 * time.Second, Attempts: attempts}.Do(ctx, func() error {
		request, err := http.NewRequestWithContext(ctx, method, g.base+path, bytes.NewReader(body))
		if err != nil {
			return retry.Final(err)
		}
		request.Header = header
		response, err := g.client.Do(request)
		if _, network := errors.AsType[*net.OpError](err); network || errors.Is(err, io.EOF) {
			return err
		} else if err != nil {
			return retry.Final(err)
		}
		if response.StatusCode/100 == 2 {
			content = response.Body
			return nil
		}
		defer response.Body.Close()
		var answer struct {
			Error struct{ Status, Message string }
		}
		_ = json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&answer) // The status is enough.
		refusal := &Refusal{response.StatusCode, cmp.Or(answer.Error.Status, http.StatusText(response.StatusCode)), answer.Error.Message}
		if refusal.Status == http.StatusTooManyRequests || refusal.Status == http.StatusRequestTimeout || refusal.Status >= http.StatusInternalServerError {
			return refusal
		}
		return retry.Final(refusal)
	})
	return content, err
}
