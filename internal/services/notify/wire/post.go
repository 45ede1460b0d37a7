package wire

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/plaintext"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	postTimeout      = 10 * time.Second
	alertmanagerPath = "/api/v2/alerts"
)

// ErrRefused is the answer of a target that is up, and might take another post.
var ErrRefused = errors.New("it answered")

// Slack gives its reason in a word, such as channel_not_found. Any other answer might quote the address.
var slackReason = regexp.MustCompile(`^[a-z]+(_[a-z]+){1,5}$`)

// Post sends messages in one request, under an ID if they are several. It reads the address anew, so a secret may change.
func Post(ctx context.Context, address model.Address, getenv func(string) string, id string, messages []Message) error {
	to, err := resolve(address, getenv)
	if err != nil {
		return err
	}
	var body any = asOne(id, messages)
	switch address.Protocol {
	case model.SlackProtocol:
		body = forSlack(asOne(id, messages))
	case model.AlertmanagerProtocol:
		if body = forAlertmanager(messages); !strings.HasSuffix(to.Path, alertmanagerPath) {
			to = to.JoinPath(alertmanagerPath)
		}
	}
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to.String(), bytes.NewReader(text))
	if err != nil {
		return withoutAddress(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "kubetoll")
	// A redirect would turn the post into a GET, whose success would lose the message.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return withoutAddress(err)
	}
	defer response.Body.Close()
	return judge(response, to)
}

func resolve(address model.Address, getenv func(string) string) (_ *url.URL, err error) {
	text := address.URL
	if address.File != "" {
		text, err = plaintext.ReadSecret(address.File)
	} else if address.Variable != "" {
		if text = strings.TrimSpace(getenv(address.Variable)); text == "" {
			err = fmt.Errorf("the variable %s is not set", address.Variable)
		}
	}
	if err != nil {
		return nil, err
	}
	// An env file leaves its quotes on a value.
	to, err := url.Parse(strings.Trim(text, `"'`))
	if err != nil || to.Hostname() == "" || to.Scheme != "http" && to.Scheme != "https" {
		return nil, fmt.Errorf("%s holds no address that begins with https:// or http://", address.Place())
	}
	return to, nil
}

func judge(response *http.Response, to *url.URL) error {
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10)) // The status decides.
	status := strings.TrimSpace(fmt.Sprint(response.StatusCode, " ", http.StatusText(response.StatusCode)))
	if slackReason.Match(answer) && !strings.Contains(to.String(), string(answer)) {
		status += " (" + string(answer) + ")"
	}
	switch {
	case response.StatusCode/100 == 2:
		return nil
	case response.StatusCode == http.StatusTooManyRequests:
		return errors.New("it answered " + status)
	case response.StatusCode/100 == 3:
		return fmt.Errorf("it answered %s: give the address that it leads to", status)
	}
	return fmt.Errorf("%w %s", ErrRefused, status)
}

// withoutAddress says why a post failed in words of its own, since the library's quote the address or its host.
func withoutAddress(err error) error {
	_, unresolved := errors.AsType[*net.DNSError](err)
	_, unknownSigner := errors.AsType[x509.UnknownAuthorityError](err)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	errno, isErrno := errors.AsType[syscall.Errno](err)
	switch {
	case unresolved:
		return errors.New("its host name does not resolve")
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("it did not answer within %s", postTimeout)
	case unknownSigner:
		return errors.New("its certificate is signed by an unknown authority: name that authority's file in SSL_CERT_FILE")
	case badCertificate:
		return errors.New("its certificate has expired, or is for another name")
	case errors.Is(err, http.ErrSchemeMismatch):
		return http.ErrSchemeMismatch
	case isErrno:
		return errno
	}
	return errors.New("the connection broke before it answered")
}
