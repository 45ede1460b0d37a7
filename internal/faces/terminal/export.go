package terminal

import (
	"fmt"
	"io"
	"strings"

	"github.com/kubetoll/kubetoll/internal/ground/atomicfile"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/export"
)

// Export writes some months to the file out, or to Out for "-", and warns of what makes it less than final.
func (p Printer) Export(c *model.Chargeback, format model.ExportFormat, out string) error {
	p.WarnOfOpenClusters(c)
	if !c.Closed() {
		p.Warnf("%s is not closed, so the export is marked provisional", c.Month)
	}
	for i := range c.Statements {
		if c.Statements[i].Pricing == model.Unpriced {
			p.Warnf("cluster %s has no bill for %s, so its lines cost nothing", c.Statements[i].Cluster, c.Statements[i].Month)
		}
	}
	write := func(w io.Writer) error { return export.Write(w, format, c) }
	switch {
	case out != "-":
		return atomicfile.Write(out, 0o666, write)
	case terminalWidth(p.Out) == 0:
		return write(p.Out)
	}
	var text strings.Builder
	if err := write(&text); err != nil {
		return err
	}
	_, err := io.WriteString(p.Out, PrintableLines(strings.TrimPrefix(text.String(), "\ufeff")))
	return err
}

// UsageExported says how many of the clusters' days had to be written.
func (p Printer) UsageExported(written, days int) {
	if days == 0 {
		p.Notes("No usage matches. `kubetoll report --by cluster,month` shows what there is.")
	}
	fmt.Fprintf(p.Out, "Files written: %d. Up to date already: %d.\n", written, days-written)
}
