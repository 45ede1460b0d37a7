package audit_test

import (
	"testing"

	"github.com/kubetoll/kubetoll/ingest/audit"
)

func TestRedactKeepsOnlyAllowListedFields(t *testing.T) {
	for _, test := range []struct{ event, want string }{
		{`{"requestObject":{"password":"s3cr3t"},"stage":7,"auditID":"a"}`, `{"auditID":"a","stage":7}`},
		{`{"auditID":"a","responseStatus":{"code":500,"message":"s3cr3t"},"annotations":{"a":"s3cr3t"}}`, `{"auditID":"a","responseStatus":{"code":500}}`},
		{`{"verb":{"s3cr3t":1},"objectRef":"s3cr3t","user":{"username":"u","extra":{"k":["s3cr3t"]},"groups":["g",["s3cr3t"]]}}`, `{"user":{"username":"u","groups":["g",null]}}`},
		{`{"requestURI":"/api/v1/namespaces/a/pods/b/exec?command=s3cr3t&limit=5"}`, `{"requestURI":"/api/v1/namespaces/a/pods/b/exec?limit=5"}`},
		{`{"requestURI":"/api/v1/nodes/n/proxy/s3cr3t?watch=s3cr3t"}`, `{"requestURI":"/api/v1/nodes/n/proxy"}`},
		{`{"auditID":"a","verb":"get","requestObject":{"password":"s3cr`, `{"auditID":"a","verb":"get"}`},
		{`{"password":"s3cr3t"}`, ""},
		{`s3cr3t`, ""},
		{``, ""},
	} {
		if got := audit.Redact([]byte(test.event)); got != test.want {
			t.Errorf("%s\n got %s\nwant %s", test.event, got, test.want)
		}
	}
}
