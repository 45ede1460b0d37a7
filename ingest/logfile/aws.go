package logfile

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/kubetoll/kubetoll/ingest/internal/jsonscan"
)

const cloudWatchFormat = "CloudWatch Logs"

// cloudWatchEvents is the output of filter-log-events, get-log-events and Logs Insights, or one of their events.
func cloudWatchEvents() shape {
	return shape{name: cloudWatchFormat, origin: logGroupOf, matches: func(r record) bool {
		return r.has("@message", "logStreamName", "ingestionTime", "searchedLogStreams") ||
			hasPrefix(r.get("events", "results"), "[")
	}}
}

// cloudWatchSubscription is what a subscription filter sends, of any stream in the log group.
func cloudWatchSubscription() shape {
	return shape{
		name: "CloudWatch Logs subscription", delivery: true, origin: logGroupOf,
		matches: func(r record) bool { return r.has("messageType") && r.has("logEvents") },
		read: func(p *Parser, r record, s scope) {
			if string(r.get("messageType")) != `"CONTROL_MESSAGE"` {
				p.members(r, s)
			}
		},
	}
}

// logGroupOf makes an ARN of a subscription's owner and log group, or of Logs Insights' ACCOUNT:GROUP. Neither gives the region.
func logGroupOf(r record) []byte {
	account, group := textOf(r.get("owner")), textOf(r.get("logGroup", "logGroupName"))
	if len(group) == 0 {
		account, group, _ = bytes.Cut(textOf(r.get("@log")), []byte(":"))
	}
	if len(group) == 0 {
		return nil
	}
	return fmt.Appendf(nil, "arn:aws:logs::%s:log-group:%s", account, group)
}

// firehoseDelivery is the body that Amazon Data Firehose posts to an HTTP endpoint.
func firehoseDelivery() shape {
	return shape{name: "Firehose delivery", delivery: true, matches: func(r record) bool {
		return r.has("requestId") && hasPrefix(r.get("records"), "[")
	}}
}

// base64Record is a record of Firehose, Kinesis, Lambda or Pub/Sub.
func base64Record() shape {
	return shape{
		name: "base64 records",
		matches: func(r record) bool {
			data := r.get("data")
			return hasPrefix(data, `"`) && !hasPrefix(data, `"{`)
		},
		read: func(p *Parser, r record, s scope) {
			if !p.base64(textOf(r.get("data")), s) {
				p.members(r, s)
			}
		},
	}
}

// base64Line reads a line that is the base64 of gzip data or of a JSON object.
func (p *Parser) base64Line(text []byte, s scope) bool {
	return (hasPrefix(text, "H4sI") || hasPrefix(text, "eyJ")) && p.base64(text, s)
}

// base64 reads encoded as a part of the current file, and reports false if it is no base64.
func (p *Parser) base64(encoded []byte, s scope) bool {
	data, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err != nil {
		return false
	}
	s.depth++
	problem := p.unpackInto(bytes.NewReader(data), p.file.name, s.layer+1, func(text *bufio.Reader, layer int) error {
		window := p.windowOn(text, layer)
		defer window.Reset(nil)
		s.layer = layer
		return p.text(text, window, s)
	})
	// The sender would only repeat a damaged record, so it is one reject and its neighbours count.
	if errors.Is(problem, ErrDamaged) {
		p.reject(nil, s, fmt.Errorf("a base64 record is %w", problem))
	}
	return true
}

// insightsRow turns a row of get-query-results, an array of {field, value} pairs, into an object.
func insightsRow(text []byte) (object []byte, ok bool) {
	var row builder
	c := jsonscan.Cursor{Data: text}
	for more := c.Array(); more; more = c.NextElement() {
		if first := c; !first.Object() || !(field{key: first.Key()}).isAny("field", "value") {
			return nil, false
		}
		pair := recordOf(c.Skip())
		if !pair.has("field") {
			return nil, false
		}
		row.set(string(textOf(pair.get("field"))), pair.get("value"))
	}
	return row.object(), c.Err == nil && len(row.text) > 0
}
