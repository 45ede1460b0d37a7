package logfile

import (
	"github.com/kubetoll/kubetoll/ingest/internal/jsonscan"
)

// azureRecord is a diagnostics record from Event Hubs or a storage account, or a row of AzureDiagnostics.
func azureRecord() shape {
	return shape{
		name: "Azure diagnostics", delivery: true, origin: resourceIDOf,
		matches: func(r record) bool {
			return r.has("log_s") || hasPrefix(r.get("category"), `"kube-`) && r.has("properties")
		},
		read: func(p *Parser, r record, s scope) {
			// The stream beside this log field does not make it a container's piece.
			line := r.get("log_s")
			if line == nil {
				line = r.at("properties.log")
			}
			handled := p.handled
			if p.payload(line, s); p.handled == handled {
				p.unrelated("")
			}
		},
	}
}

func resourceIDOf(r record) []byte { return textOf(r.get("resourceId", "_ResourceId")) }

// logAnalyticsTable is a result of the Log Analytics query API, whose rows are arrays.
func logAnalyticsTable() shape {
	return shape{
		name:    "Log Analytics query",
		matches: func(r record) bool { return hasPrefix(r.get("columns"), "[") && hasPrefix(r.get("rows"), "[") },
		read: func(p *Parser, r record, s scope) {
			var names []string
			columns := jsonscan.Cursor{Data: r.get("columns")}
			for more := columns.Array(); more && len(names) < maxFields; more = columns.NextElement() {
				name := textOf(recordOf(columns.Skip()).get("name", "ColumnName"))
				names = append(names, columnName(string(name)))
			}
			rows := jsonscan.Cursor{Data: r.get("rows")}
			s.item = 0
			for more := rows.Array(); more && p.err == nil; more = rows.NextElement() {
				var row builder
				for i, more := 0, rows.Array(); more; i, more = i+1, rows.NextElement() {
					if cell := rows.Skip(); i < len(names) {
						row.set(names[i], cell)
					}
				}
				s.item++
				p.unit(row.object(), s)
			}
			if rows.Err != nil {
				p.file.damaged(rows.Err)
			}
		},
	}
}
