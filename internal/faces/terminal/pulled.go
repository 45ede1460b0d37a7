package terminal

import (
	"fmt"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/intake"
)

// Pulled prints what one source gave. The caller reports its failure.
func (p Printer) Pulled(status model.SourceStatus, clusters []intake.Tally) error {
	var out strings.Builder
	switch source := Printable(status.Source); {
	case len(clusters) > 0:
		fmt.Fprintf(&out, "Read %s.\n", source)
	case status.Error == "":
		fmt.Fprintf(&out, "Nothing is new in %s.\n", source)
	}
	width := 0
	for _, tally := range clusters {
		width = max(width, len(tally.Cluster))
	}
	for _, tally := range clusters {
		fmt.Fprintf(&out, "  %-*s  %s, %s\n", width, tally.Cluster, counted(tally.Requests, "event", ""), describePeriod(tally.Period, p.Zone))
	}
	_, err := fmt.Fprint(p.Out, out.String())
	if status.Warning != "" && status.Error == "" {
		p.Warnf("%s: %s", status.Source, status.Warning)
	}
	return err
}
