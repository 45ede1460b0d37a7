// Package cloud signs in to AWS, Google Cloud and Azure by each one's default chain of credentials, and explains their refusals.
package cloud

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/aws/smithy-go"
	"golang.org/x/oauth2"
)

const (
	// attempts is how often one call is tried, with growing waits, when it is throttled or the network fails.
	attempts     = 6
	tokenTimeout = time.Minute
)

// tokens keeps each token until shortly before it ends.
func tokens(fetch func(context.Context) (*oauth2.Token, error)) oauth2.TokenSource {
	return oauth2.ReuseTokenSourceWithExpiry(nil, tokenFunc(fetch), time.Minute)
}

type tokenFunc func(context.Context) (*oauth2.Token, error)

func (f tokenFunc) Token() (*oauth2.Token, error) {
	ctx, cancel := context.WithTimeout(context.Background(), tokenTimeout)
	defer cancel()
	return f(ctx)
}

// Refusal is a provider's answer other than success.
type Refusal struct {
	Status int
	// Code is the provider's name for it. Either it or Message may be empty.
	Code, Message string
}

func (r *Refusal) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("%d %s: %.400s", r.Status, r.Code, r.Message), ": ")
}

// refusalIn finds a provider's answer in the error of any of the SDKs, or returns nil.
func refusalIn(err error) *Refusal {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal
	}
	if azure, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return &Refusal{Status: azure.StatusCode, Code: azure.ErrorCode}
	}
	var answer interface{ HTTPStatusCode() int }
	if api, ok := errors.AsType[smithy.APIError](err); ok && errors.As(err, &answer) {
		return &Refusal{Status: answer.HTTPStatusCode(), Code: api.ErrorCode(), Message: api.ErrorMessage()}
	}
	return nil
}

// IsNotFound reports whether the provider answered that there is no such thing.
func IsNotFound(err error) bool {
	refusal := refusalIn(err)
	return refusal != nil && (refusal.Status == http.StatusNotFound || refusal.Code == "ResourceNotFoundException")
}

// Explain turns an SDK's error into one line that says what to do. rights names those that the call needs.
func Explain(err error, rights string) error {
	refusal := refusalIn(err)
	if refusal == nil {
		return err
	}
	says := func(words ...string) bool {
		for _, word := range words {
			if strings.Contains(refusal.Code, word) {
				return true
			}
		}
		return false
	}
	switch {
	case refusal.Status == http.StatusTooManyRequests || says("Throttl", "SlowDown", "ServerBusy", "LimitExceeded"):
		return fmt.Errorf("the provider throttles the calls; raise its quota if this lasts: %w", refusal)
	case refusal.Status == http.StatusUnauthorized || says("Expired", "InvalidAccessKeyId", "InvalidClientTokenId", "UnrecognizedClient", "Signature", "AuthenticationFailed"):
		return fmt.Errorf("the credentials have expired or are not valid; renew them: %w", refusal)
	case strings.Contains(err.Error(), "AssumeRole"):
		return fmt.Errorf("the role cannot be assumed; allow it in the role's trust policy: %w", refusal)
	case says("InvalidObjectState", "BlobArchived"):
		return fmt.Errorf("it is archived; restore it, or set since to a later day: %w", refusal)
	case refusal.Status == http.StatusForbidden || says("AccessDenied"):
		return fmt.Errorf("access is denied; grant %s: %w", rights, refusal)
	}
	return refusal
}
