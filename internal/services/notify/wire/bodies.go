// Package wire posts messages to Slack, Alertmanager or a plain webhook. None of its errors holds a secret address.
package wire

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// linesListed keeps the text of several messages well under Slack's limit.
const linesListed = 20

// Message is one piece of news. Its JSON form is what a plain webhook gets.
type Message struct {
	// ID is the same each time that it is posted. Ends is the ID of the message whose matter this one ends.
	ID      string          `json:"id"`
	Ends    string          `json:"ends,omitempty"`
	Kind    model.AlertKind `json:"kind"`
	State   string          `json:"state"`
	Team    string          `json:"team"`
	Cluster string          `json:"cluster,omitempty"`
	Month   model.Month     `json:"month,omitempty"`
	Caller  string          `json:"caller,omitempty"`
	At      time.Time       `json:"time"`
	Text    string          `json:"text"`
	// Items are set if it stands for several, which share its kind and team.
	Items []Message `json:"items,omitempty"`
	// Until is when Alertmanager takes it to have ended, and Ending says how it did.
	Until  time.Time `json:"-"`
	Ending string    `json:"-"`
}

// asOne sums several messages up under an ID.
func asOne(id string, messages []Message) Message {
	if len(messages) == 1 {
		return messages[0]
	}
	last := messages[len(messages)-1]
	text := fmt.Sprintf("%d notifications of the kind %s:", len(messages), last.Kind)
	for _, message := range messages[:min(len(messages), linesListed)] {
		text += "\n• " + message.Text
	}
	if more := len(messages) - linesListed; more > 0 {
		text += fmt.Sprintf("\nand %d more.", more)
	}
	return Message{ID: id, Kind: last.Kind, State: "several", Team: last.Team, At: last.At, Text: text, Items: messages}
}

type slackBody struct {
	Text        string `json:"text"`
	Markup      bool   `json:"mrkdwn"`
	Parse       string `json:"parse"`
	UnfurlLinks bool   `json:"unfurl_links"`
	UnfurlMedia bool   `json:"unfurl_media"`
}

// forSlack switches its markup off, and escapes what would still make a mention or a link.
func forSlack(message Message) slackBody {
	return slackBody{Text: strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(message.Text), Parse: "none"}
}

type alertBody struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	StartsAt    time.Time         `json:"startsAt"`
	EndsAt      time.Time         `json:"endsAt"`
}

func forAlertmanager(messages []Message) (alerts []alertBody) {
	for _, m := range messages {
		severity := "info"
		if slices.Contains([]string{string(model.OverBudget), "high", "overdue", "silent"}, m.State) {
			severity = "warning"
		}
		alert := alertBody{
			Labels: map[string]string{
				"alertname": "Kubetoll" + strings.ToUpper(string(m.Kind[:1])) + string(m.Kind[1:]), "severity": severity, "id": m.ID,
				"state": m.State, "team": m.Team, "cluster": m.Cluster, "month": string(m.Month), "caller": m.Caller,
			},
			Annotations: map[string]string{"summary": m.Text, "resolution": m.Ending}, StartsAt: m.At, EndsAt: m.Until,
		}
		for _, pairs := range []map[string]string{alert.Labels, alert.Annotations} {
			maps.DeleteFunc(pairs, func(_, value string) bool { return value == "" })
		}
		alerts = append(alerts, alert)
	}
	return alerts
}
