package terminal

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
)

const trendWidth = 15

// Top prints the callers of a period.
func (p Printer) Top(top *model.Top, format string) error {
	switch {
	case top.Period.To == 0:
		defer p.Notes("There are no requests to look at. Bring some in with `kubetoll serve` or `kubetoll import`.")
	case top.Callers == 0:
		defer p.Notes("No request matches in that time.")
	case top.Total.CPUMicros == 0:
		defer p.Notes("These requests have no usage yet, so their CPU and bytes are unknown.")
	}
	switch format {
	case "json":
		return view.TopJSON(p.Out, top)
	case "flowcontrol":
		var manifests bytes.Buffer
		if err := view.TopFlowControl(&manifests, top); err != nil {
			return err
		} else if manifests.Len() == 0 {
			p.Notes("No caller here is one that a FlowSchema should contain.")
		}
		_, err := manifests.WriteTo(p.Out)
		return err
	}
	return p.printTop(top)
}

func (p Printer) printTop(top *model.Top) error {
	if top.Callers == 0 {
		return nil
	}
	when := top.Period.From.Time().In(p.Zone).Format(time.DateTime) + " to " + top.Period.To.Time().In(p.Zone).Format("15:04:05 MST")
	if !top.Live {
		when += " (" + humanize.Time(top.Period.To.Time()) + ")"
	}
	table := grid{columns: []gridColumn{
		{title: "cluster"}, {title: "caller"}, {title: "team"}, {title: "cpu", figure: true}, {title: "share", figure: true}, {title: "requests", figure: true},
		{title: "bytes", figure: true}, {title: "429s", figure: true}, {title: "trend", whole: true}, {title: "mostly"}, {title: "", whole: true},
	}}
	figures := func(load model.Load, share float64, trend []model.Load) []string {
		return []string{
			cpuText(load.CPUMicros), model.ShareText(share), humanize.Comma(load.Requests),
			model.Quantities{Bytes: load.Bytes}.Text(model.BytesDriver), humanize.Comma(load.Throttled), trendLine(trend, top.By),
		}
	}
	// One cluster is named in the heading, and leaves the room to the callers.
	skipped := 0
	if top.Clusters == 1 {
		skipped, when = 1, "Cluster "+top.Rows[0].Cluster+", "+when
	}
	for _, row := range top.Rows {
		table.add(slices.Concat([]string{row.Cluster, row.User, teamsText(row.Teams)}, figures(row.Load, row.CPUShare, row.Trend), []string{row.Heaviest.Title(), string(row.Role)})[skipped:]...)
	}
	table.total = slices.Concat([]string{"", "all " + counted(int64(top.Callers), "caller", ""), ""}, figures(top.Total, 1, top.Trend), []string{"", ""})[skipped:]
	table.columns = table.columns[skipped:]
	fmt.Fprintf(p.Out, "%s, by %s\n\n", Printable(when), top.By)
	return table.write(p.Out)
}

func teamsText(teams []string) string {
	if len(teams) > 2 {
		return fmt.Sprintf("%s +%d", teams[0], len(teams)-1)
	}
	return strings.Join(teams, ", ")
}

// trendLine draws a trend against its own peak.
func trendLine(trend []model.Load, figure model.TopOrder) string {
	if !slices.ContainsFunc(trend, func(load model.Load) bool { return load.Of(figure) > 0 }) {
		figure = model.ByRequests
	}
	var means []float64
	for steps := range slices.Chunk(trend, (len(trend)+trendWidth-1)/trendWidth) {
		var sum int64
		for _, step := range steps {
			sum += step.Of(figure)
		}
		means = append(means, float64(sum)/float64(len(steps)))
	}
	levels, line := []rune(barLevels), slices.Repeat([]rune{' '}, len(means))
	for i, mean := range means {
		if mean > 0 {
			line[i] = levels[int(mean/slices.Max(means)*float64(len(levels)-1)+0.5)]
		}
	}
	return string(line)
}
