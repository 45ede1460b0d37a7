package logfile

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// respelling is how some product exports an event's fields.
type respelling struct {
	// name gives a flattened field's name, and value its JSON.
	name  func(path []string) string
	value func(path string, value any) any
	// nested keeps objects whole, and respells the names within them.
	nested bool
}

func snake(name string) string {
	return strings.ToLower(regexp.MustCompile(`([a-z])([A-Z])`).ReplaceAllString(name, "${1}_$2"))
}

func (r respelling) fields(path []string, object, into map[string]any) map[string]any {
	for key, value := range object {
		at := append(slices.Clone(path), key)
		inner, isObject := value.(map[string]any)
		switch {
		case key == "requestObject" || key == "responseObject" || key == "request":
		case isObject && r.nested && key != "annotations" && key != "extra":
			into[r.name(at[len(path):])] = r.fields(at, inner, map[string]any{})
		case r.nested:
			into[r.name(at[len(path):])] = r.value(strings.Join(at, "."), value)
		case isObject:
			r.fields(at, inner, into)
		default:
			into[r.name(at)] = r.value(strings.Join(at, "."), value)
		}
	}
	return into
}

func (r respelling) rows(lines []string) (rows []map[string]any) {
	for _, line := range lines {
		var event map[string]any
		must(0, json.Unmarshal([]byte(line), &event))
		rows = append(rows, r.fields(nil, event, map[string]any{}))
	}
	return rows
}

func asJSONLines(rows []map[string]any) string {
	var lines []string
	for _, row := range rows {
		lines = append(lines, string(must(json.Marshal(row))))
	}
	return plain(lines)
}

func asCSV(rows []map[string]any, blank string) string {
	all := map[string]any{}
	for _, row := range rows {
		maps.Copy(all, row)
	}
	header, next := slices.Sorted(maps.Keys(all)), 0
	return tabulated(';', header, make([]string, len(rows)), func(string) (cells []string) {
		for _, name := range header {
			cell, isText := rows[next][name].(string)
			if value, has := rows[next][name]; !has {
				cell = blank
			} else if !isText {
				cell = string(must(json.Marshal(value)))
			}
			cells = append(cells, cell)
		}
		next++
		return cells
	})
}

func respellings() map[string]respelling {
	joined := func(prefix, separator string) func([]string) string {
		return func(path []string) string { return prefix + strings.Join(path, separator) }
	}
	same := func(_ string, value any) any { return value }
	texts := func(separator string) func(string, any) any {
		return func(_ string, value any) any {
			if list, ok := value.([]any); ok {
				return strings.Trim(strings.ReplaceAll(fmt.Sprintf("%q", list), `" "`, separator), `[]"`)
			}
			return value
		}
	}
	warehouse := func(path string, value any) any {
		if strings.HasSuffix(strings.ToLower(path), "timestamp") {
			return strings.NewReplacer("T", " ", "Z", " UTC").Replace(value.(string))
		}
		return value
	}
	return map[string]respelling{
		"dotted":      {name: joined("", "."), value: same},
		"Kibana":      {name: joined("kubernetes.audit.", "."), value: texts(", ")},
		"Splunk":      {name: joined("", "."), value: texts("\n")},
		"underscores": {name: joined("json_", "_"), value: warehouse},
		"warehouse":   {name: joined("", ""), value: warehouse, nested: true},
		"Athena":      {name: func(path []string) string { return strings.ToLower(path[0]) }, value: warehouse, nested: true},
		"snake case":  {name: func(path []string) string { return strings.ToUpper(snake(path[0])) }, value: same, nested: true},
		"Elasticsearch fields": {name: joined("kubernetes.audit.", "."), value: func(_ string, value any) any {
			if list, ok := value.([]any); ok {
				return list
			}
			return []any{value}
		}},
		"spreadsheet": {name: joined("", "."), value: func(_ string, value any) any {
			if number, ok := value.(float64); ok {
				return strings.Replace(fmt.Sprintf("%.2E", number), ".", ",", 1)
			} else if flag, ok := value.(bool); ok || value == "true" {
				return strings.ToUpper(fmt.Sprint(flag || !ok))
			}
			return value
		}},
	}
}

func TestReshapedEventsGiveTheSameRequests(t *testing.T) {
	var lines []string
	for i, line := range strings.Split(recordedLog("metadata"), "\n") {
		if i%40 == 0 && line != "" && len(lines) < 150 {
			lines = append(lines, line)
		}
	}
	lines = append(lines, strings.Replace(event(1, 0), `"requestObject":{"data":{"k":""}}`,
		`"impersonatedUser":{"username":"bo","groups":["a","b"]},"annotations":{"k8s.io/deprecated":"true"}`, 1))
	want := describe(decoded(lines))
	for name, r := range respellings() {
		rows := r.rows(lines)
		for form, input := range map[string]string{"JSON": asJSONLines(rows), "CSV": asCSV(rows, ""), "CSV with dashes": asCSV(rows, "-")} {
			t.Run(name+"/"+form, func(t *testing.T) {
				batch, _, err := parse(t, input)
				if err != nil || len(batch.Rejects) > 0 {
					t.Fatalf("the rejects %.500v and the error %v", batch.Rejects, err)
				}
				mustMatch(t, describe(batch.Requests), want)
			})
		}
	}
}

func TestReshapedGKEEntriesGiveTheSameRequests(t *testing.T) {
	lines := []string{gkeExec, gkeLogEntry("io.k8s.core.v1.pods.list", "core/v1/pods", `{"code":7}`, `{"id":"b","first":true,"last":true}`)}
	want, _, _ := parse(t, plain(lines))
	for name, r := range respellings() {
		for _, payload := range []string{"protoPayload", "protopayload_auditlog", "proto_payload.audit_log"} {
			rows := r.rows(strings.Split(strings.ReplaceAll(strings.Join(lines, "\n"), "protoPayload", payload), "\n"))
			for _, input := range []string{asJSONLines(rows), asCSV(rows, "")} {
				t.Run(name+"/"+payload, func(t *testing.T) {
					batch, summary, err := parse(t, input)
					if err != nil || !strings.Contains(fmt.Sprint(summary.Origins), "prod") {
						t.Fatalf("the origins %v and the error %v", summary.Origins, err)
					}
					mustMatch(t, describe(batch.Requests), describe(want.Requests))
				})
			}
		}
	}
}

func TestColumnsAreReadRightOrRejectedWithTheirCause(t *testing.T) {
	sound := map[string]any{
		"auditID": "a", "stage": "ResponseComplete", "verb": "get", "requestURI": "/api/v1/namespaces/0042/pods/1e5", "user.username": "ana",
		"objectRef.resource": "pods", "objectRef.namespace": "0042", "objectRef.name": "1e5", "responseStatus.code": "404",
		"requestReceivedTimestamp": "2026-01-05T10:00:00.123456Z",
	}
	const same = "ana[] get 0042/1e5 404 10:00:00.123456"
	for change, want := range map[string]string{
		"objectRef.namespace=42 & objectRef.name=1.00E+05 & responseStatus.code=404.0 & verb=GET": same,
		"user.username= & user=ana":                                  same,
		"user.username= & username=ana":                              same,
		"user.groups.0=a & user.groups.1=b":                          "ana[a b]",
		"user.groups=['a', 'b']":                                     "ana[a b]",
		"user.groups{}=a\nb":                                         "ana[a b]",
		"user.username=1234.0":                                       "1234[] get",
		"user.username=1,234,567.00":                                 "1234567[] get",
		"user.username=1234,0":                                       "1234[] get",
		"user.username=10.100.200.123":                               "10.100.200.123[] get",
		"user.username=1.2345678901234568e+20":                       "user.username was rounded",
		"user.username= & responseStatus.code=401":                   "[] get 0042/1e5 401",
		"requestReceivedTimestamp=2026-01-05T10:00:00.123Z":          "10:00:00.123 weak",
		"requestReceivedTimestamp= & @timestamp=Jan 5, 2026 @ 10:00": "10:00:00 weak [events in columns (times have no zone, and are taken as UTC)]",
		"requestObject.auditID=b & requestObject.verb=delete":        same,
		"user.username=":                                             "user.username is missing",
		"user.username= & user={username=ana, groups=[a]}":           "user holds no JSON object",
		"user.username= & user={\"username\":\u00a0\"ana\"}":         "user.username stands in broken JSON",
		"user.username=1.23457E+20":                                  "user.username was rounded by a spreadsheet",
		"responseStatus.code=#DIV/0!":                                "responseStatus.code is not a whole number",
		"responseStatus.code=404.5":                                  "responseStatus.code is not a whole number",
		"requestReceivedTimestamp=1.76761E+12":                       "requestReceivedTimestamp was rounded",
		"requestReceivedTimestamp=":                                  "requestReceivedTimestamp is missing",
		"requestURI= & objectRef.resource=":                          "requestURI is missing",
		"stage=":                                                     "stage is missing",
	} {
		row := maps.Clone(sound)
		for set := range strings.SplitSeq(change, " & ") {
			name, value, _ := strings.Cut(set, "=")
			row[name] = value
		}
		batch, summary, err := parse(t, asCSV([]map[string]any{row}, ""))
		got := fmt.Sprint(batch.Rejects, err)
		if len(batch.Requests) == 1 && len(batch.Rejects) == 0 {
			r := batch.Requests[0]
			got = fmt.Sprintf("%s%v %s %s/%s %d %s%s %v", r.Caller.User, r.Caller.Groups, r.Call.Verb, r.Namespace, r.Name, r.Code,
				r.Received.Time().Format("15:04:05.999999"), map[bool]string{true: " weak"}[r.Weak()], summary.Formats)
		}
		if !strings.Contains(got, want) || strings.Contains(got, "weak") != strings.Contains(want, "weak") {
			t.Errorf("%q gives %s, want %s", change, got, want)
		}
	}
}

func TestARowThatKeepsItsLineIsReadFromThat(t *testing.T) {
	batch, _, err := parse(t, asCSV([]map[string]any{{"event.original": event(1, 40), "k.auditID": "a", "k.verb": "update"}}, ""))
	if err != nil {
		t.Fatal(err)
	}
	mustMatch(t, describe(batch.Requests), describe(decoded([]string{event(1, 40)})))
}
