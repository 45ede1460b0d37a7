package terminal

import (
	"fmt"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/ground/credentials"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Checks prints doctor's answers.
func (p Printer) Checks(checks []model.Check, format string) error {
	if format == "json" {
		return view.ChecksJSON(p.Out, checks)
	}
	nameWidth, width := 0, terminalWidth(p.Out)
	for _, check := range checks {
		nameWidth = max(nameWidth, len(check.Name))
	}
	for i, check := range checks {
		if check.Cluster != "" && (i == 0 || checks[i-1].Cluster != check.Cluster) {
			fmt.Fprintf(p.Out, "\nCluster %s\n", Printable(check.Cluster))
		}
		lead := fmt.Sprintf("%-4s  %-*s  ", check.Level, nameWidth, check.Name)
		indent := strings.Repeat(" ", len(lead))
		for line := range strings.SplitSeq(check.Detail, "\n") {
			fmt.Fprintln(p.Out, wrapText(lead, Printable(line), width))
			lead = indent
		}
		if check.Advice != "" {
			fmt.Fprintln(p.Out, wrapText(indent+"> ", Printable(check.Advice), width))
		}
	}
	return nil
}

// Rejects lists input that could not be read.
func (p Printer) Rejects(rejects []model.StoredReject, format string) error {
	switch {
	case format == "json":
		return view.RejectsJSON(p.Out, rejects)
	case len(rejects) == 0:
		fmt.Fprintln(p.Err, "No rejects.")
		return nil
	}
	table := grid{columns: []gridColumn{{title: "time", whole: true}, {title: "cluster"}, {title: "place", whole: true}, {title: "reason", whole: true}}}
	for _, reject := range rejects {
		table.add(reject.At.Time().Format(time.RFC3339), reject.Cluster, reject.Place, reject.Reason)
	}
	return table.write(p.Out)
}

// Tokens lists tokens.
func (p Printer) Tokens(all []credentials.Token, format string) error {
	if format == "json" {
		var rows []view.Token
		for _, token := range all {
			rows = append(rows, view.Token{ID: token.ID, Role: string(token.Role), Name: token.Name, Teams: token.TeamNames(), Created: token.Created, Expires: token.Expires})
		}
		return view.TokensJSON(p.Out, rows)
	}
	table := grid{columns: []gridColumn{{title: "id"}, {title: "for"}, {title: "created", whole: true}, {title: "expires", whole: true}}}
	for _, token := range all {
		expires := token.Expires.Format(time.RFC3339)
		if token.Expires.IsZero() {
			expires = "never"
		} else if token.Expired(time.Now()) {
			expires = "expired"
		}
		table.add(token.ID, token.String(), token.Created.Format(time.RFC3339), expires)
	}
	return table.write(p.Out)
}
