package cloud

import (
	"encoding/base64"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/internal/testbed/provider"
)

func TestAnMSKTokenIsSignedForTheBrokersRegion(t *testing.T) {
	provider.Setenv(t, provider.Start(t, time.Now).Env)
	token, err := MSKTokens("b-1.fleet.ab12.c3.kafka.eu-west-1.amazonaws.com", "arn:aws:iam::222222222222:role/kubetoll").Token()
	if err != nil {
		t.Fatal(err)
	}
	address, _ := base64.RawURLEncoding.DecodeString(token.AccessToken)
	query, found := strings.CutPrefix(string(address), "https://kafka.eu-west-1.amazonaws.com/?")
	signed, _ := url.ParseQuery(query)
	if credential := signed.Get("X-Amz-Credential"); !found || signed.Get("Action") != "kafka-cluster:Connect" || signed.Get("X-Amz-Security-Token") == "" ||
		!strings.HasPrefix(credential, "222222222222/") || !strings.HasSuffix(credential, "/eu-west-1/kafka-cluster/aws4_request") {
		t.Errorf("got %s", address)
	}
}
