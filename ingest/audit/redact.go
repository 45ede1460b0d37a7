package audit

import (
	"bytes"
	"encoding/json"
	"net/url"
	"strings"
)

const (
	maxRedactedInput = 4 << 20
	maxRedactedValue = 1024
	maxRedactedEvent = 16 << 10
)

// Redact cuts an unreadable event down to the fields that a request is made from, as far as they
// can be found, so that it can be kept. Bodies, annotations, messages and free queries are left out.
// The result is JSON, or empty.
func Redact(raw []byte) string {
	var event struct {
		AuditID                  scalar       `json:"auditID,omitempty"`
		Stage                    scalar       `json:"stage,omitempty"`
		RequestURI               redactedURI  `json:"requestURI,omitempty"`
		Verb                     scalar       `json:"verb,omitempty"`
		User                     redactedUser `json:"user,omitzero"`
		ImpersonatedUser         redactedUser `json:"impersonatedUser,omitzero"`
		UserAgent                scalar       `json:"userAgent,omitempty"`
		RequestReceivedTimestamp scalar       `json:"requestReceivedTimestamp,omitempty"`
		StageTimestamp           scalar       `json:"stageTimestamp,omitempty"`
		Timestamp                scalar       `json:"timestamp,omitempty"`
		ObjectRef                struct {
			Resource    scalar `json:"resource,omitempty"`
			Namespace   scalar `json:"namespace,omitempty"`
			Name        scalar `json:"name,omitempty"`
			APIGroup    scalar `json:"apiGroup,omitempty"`
			APIVersion  scalar `json:"apiVersion,omitempty"`
			Subresource scalar `json:"subresource,omitempty"`
		} `json:"objectRef,omitzero"`
		ResponseStatus struct {
			Code scalar `json:"code,omitempty"`
		} `json:"responseStatus,omitzero"`
	}
	// A field of the wrong type is skipped, and the others are still filled.
	_ = json.Unmarshal(wholeMembers(raw[:min(len(raw), maxRedactedInput)]), &event)
	redacted, err := json.Marshal(event)
	if err != nil || len(redacted) == len("{}") || len(redacted) > maxRedactedEvent {
		return ""
	}
	return string(redacted)
}

// wholeMembers closes an object after its last member that is valid JSON.
func wholeMembers(raw []byte) []byte {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return nil
	}
	end := decoder.InputOffset()
	for decoder.More() {
		var value json.RawMessage
		if _, err := decoder.Token(); err != nil || decoder.Decode(&value) != nil {
			break
		}
		end = decoder.InputOffset()
	}
	return append(raw[:end:end], '}')
}

type redactedUser struct {
	Username scalar   `json:"username,omitempty"`
	Groups   []scalar `json:"groups,omitempty"`
}

// scalar is a short JSON value as it was written. An object or an array, which could hide a body, is dropped.
type scalar string

func (s *scalar) UnmarshalJSON(raw []byte) error {
	if raw[0] != '{' && raw[0] != '[' && len(raw) <= maxRedactedValue {
		*s = scalar(raw)
	}
	return nil
}

func (s scalar) MarshalJSON() ([]byte, error) {
	if s == "" {
		return []byte("null"), nil
	}
	return []byte(s), nil
}

// redactedURI keeps the parameters that shape a request. Others, such as an exec's command, may be secret.
type redactedURI string

func (u *redactedURI) UnmarshalJSON(raw []byte) error {
	var uri string
	_ = json.Unmarshal(raw, &uri) // anything but a string is dropped
	path, query, _ := strings.Cut(uri, "?")
	if before, _, proxied := strings.Cut(path, "/proxy/"); proxied {
		path, query = before+"/proxy", ""
	}
	given, _ := url.ParseQuery(query)
	kept := url.Values{}
	for _, key := range []string{"watch", "limit", "resourceVersion", "sendInitialEvents", "dryRun", "labelSelector", "fieldSelector"} {
		if given.Has(key) {
			kept.Set(key, given.Get(key))
		}
	}
	if uri = strings.TrimSuffix(path+"?"+kept.Encode(), "?"); len(uri) <= maxRedactedValue {
		*u = redactedURI(uri)
	}
	return nil
}
