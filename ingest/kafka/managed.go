package kafka

import (
	"context"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/segmentio/kafka-go/sasl"
	"golang.org/x/oauth2"

	"github.com/kubetoll/kubetoll/internal/ground/cloud"
)

// timing is how long a client and its brokers wait for each other.
type timing struct{ request, leastSession, heartbeat time.Duration }

// timing gives Event Hubs what it demands. Half of a request's time is what the broker is told, which must be over 20 s.
func (o Options) timing() timing {
	if strings.Contains(strings.ToLower(o.Brokers[0]), ".servicebus.") || strings.EqualFold(o.Mechanism, "azure") || o.User == "$ConnectionString" {
		return timing{request: time.Minute, leastSession: 30 * time.Second, heartbeat: 3 * time.Second}
	}
	return timing{request: requestTimeout, heartbeat: time.Second}
}

// tokens is nil unless the mechanism is a provider's.
func (o Options) tokens() oauth2.TokenSource {
	host, _, _ := net.SplitHostPort(o.Brokers[0]) // check has read it.
	switch strings.ToLower(o.Mechanism) {
	case "azure":
		return cloud.EntraTokens("https://" + host)
	case "aws":
		return cloud.MSKTokens(host, o.Role)
	}
	return nil
}

// bearer is SASL's OAUTHBEARER (RFC 7628), which kafka-go lacks.
type bearer struct{ tokens oauth2.TokenSource }

func (bearer) Name() string { return "OAUTHBEARER" }

func (b bearer) Start(context.Context) (sasl.StateMachine, []byte, error) {
	token, err := b.tokens.Token()
	if err != nil {
		return nil, nil, fmt.Errorf("get a token: %w", err)
	}
	return b, []byte("n,,\x01auth=Bearer " + token.AccessToken + "\x01\x01"), nil
}

// Next is given a challenge only if the token is refused.
func (bearer) Next(_ context.Context, challenge []byte) (done bool, _ []byte, _ error) {
	if len(challenge) > 0 {
		return false, nil, fmt.Errorf("the broker refuses the token; check the identity's rights: %.300s", challenge)
	}
	return true, nil, nil
}
