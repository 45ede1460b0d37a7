package logfile

import (
	"strings"
	"testing"
)

func TestGKENamesTheImpersonatedUser(t *testing.T) {
	batch, _, err := parse(t, strings.Replace(gkeExec, `"principalEmail"`, `"authoritySelector":"dana@example.com","principalEmail"`, 1))
	if err != nil || batch.Requests[0].Caller.User != "ana@example.com" || batch.Requests[0].Caller.Impersonated != "dana@example.com" {
		t.Errorf("got %+v and the error %v", batch.Requests, err)
	}
}

func TestAUsersExtrasNameItsPrincipal(t *testing.T) {
	for user, want := range map[string]string{
		`"ci:1","extra":{"arn":["session"],"canonicalArn":["role"],"sessionName":["1"]}`: "session",
		`"ci:1","extra":{"canonicalArn":["role"], "arn": [ "session" ]}`:                 "session",
		`"ci:1","extra":{"arn":[],"canonicalArn":"role\/ci"}`:                            "role/ci",
		`"ci:1","extra":{"arn":{"a":["b"]},"canonicalArn":[7],"oid":null}`:               "",
		`"ci:1","extra":{"sessionName":["1"],"canonicalArn":["arn:aws:iam::7:role/ci"]}`: "arn:aws:sts::7:assumed-role/ci/1",
		`"dana","extra":{"oid":["id"]}`:                                                  "id",
		`"session","extra":{"arn":["session"]}`:                                          "",
		`"system:node:a","extra":{"arn":["session"]}`:                                    "",
	} {
		batch, _, err := parse(t, `{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"a","stage":"ResponseComplete","requestURI":"/version",`+
			`"verb":"get","user":{"username":`+user+`},"requestReceivedTimestamp":"2026-01-05T10:00:00.000000Z"}`)
		if err != nil || len(batch.Requests) != 1 {
			t.Fatalf("%s gives %+v and the error %v", user, batch, err)
		}
		if got := batch.Requests[0].Caller.Principal; got != want {
			t.Errorf("%s has the principal %q, want %q", user, got, want)
		}
	}
}
