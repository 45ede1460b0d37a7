package config

import (
	"strings"
	"testing"
)

func TestAMistakeInNotifyingNamesItsKeyAndNoSecret(t *testing.T) {
	for text, want := range map[string]string{
		`notify: [{slack_file: "https://hooks.slack.com/services/s3cret"}]`: "notify[0].slack_file: the configuration is stored",
		`notify: [{webhook_env: "https://example.org/s3cret"}]`:             "notify[0].webhook_env: expected the name",
		`notify: [{webhook: "https://example.org/s3cret"}]`:                 "notify[0].webhook: unknown key",
		`notify: ["https://example.org/s3cret"]`:                            "notify[0]: expected keys",
		`notify: [{alertmanager: "http://u:s3cret@am:9093"}]`:               "use alertmanager_file",
		`notify: [{alertmanager: "am:9093"}]`:                               "expected a URL",
		`notify: [{team: shop}]`:                                            "notify[0]: give one of",
		`notify: [{slack_env: A, webhook_env: B}]`:                          "already has slack_env",
		`notify: [{slack_env: A, on: [budget, cost]}]`:                      `notify[0].on[1]: "cost" is none of`,
		`notify: [{slack_env: A, on: [silence], team: shop}]`:               "is no team's",
		`teams: {shop: {budget: 0.001}}`:                                    "teams.shop.budget: 0.001 has too many decimals",
		`alerts: {silent_after: 10s}`:                                       "alerts.silent_after: must be between",
		`findings: {mute: [{kind: hot-get}]}`:                               "findings.mute[0].reason: say why",
		`findings: {mute: [{reason: noise}]}`:                               "would mute every finding",
		`findings: {mute: [{kind: hotget, reason: noise}]}`:                 "findings.mute[0].kind:",
	} {
		if _, err := parse("kubetoll.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s gives %v, want %q", text, err, want)
		}
	}
}
