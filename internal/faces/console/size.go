package console

import (
	"bytes"
	"net/http"
	"slices"

	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
)

const clusterTabs = 8

type sizeView struct {
	Cluster string
	Size    model.Size
	// Helm is nil for a team.
	Helm  *snippet
	Tabs  []tab
	Pager pager
}

func size(v *visit) (answer, error) {
	shown, err := v.size()
	if err != nil {
		return nil, err
	}
	if len(shown.Size.Components) > 0 {
		var values bytes.Buffer
		err = view.SizeHelm(&values, &shown.Size)
		shown.Helm = &snippet{values.String(), v.Link("/size/values.yaml", "cluster", shown.Cluster)}
	}
	shown.Size.Teams, shown.Pager = paginate(v, slices.DeleteFunc(slices.Clone(shown.Size.Teams), func(part model.TeamSize) bool {
		return v.Team != "" && part.Team != v.Team
	}))
	return page{template: "size", title: "Size", view: shown}, err
}

// size is of the cluster that was picked, or else of the busiest. It is zero if the period has no data.
func (v *visit) size() (shown sizeView, err error) {
	if shown.Cluster = v.Cluster; v.Cluster == "" && len(v.Clusters) > 0 {
		shown.Cluster = v.Clusters[0]
	}
	if v.ManyClusters() {
		if shown.Tabs, err = v.clustersInUse(); err != nil {
			return shown, err
		}
		if len(shown.Tabs) > 0 {
			shown.Cluster = shown.Tabs[0].Name
		}
	}
	if shown.Cluster == "" {
		return shown, nil
	}
	size, err := v.permitted.Size(v.ctx, shown.Cluster, v.interval, model.SizePlan{})
	if size.Cluster != "" || len(size.Teams) > 0 {
		shown.Size = size
	}
	return shown, err
}

// clustersInUse lists the busiest few. One made-up bill ranks them, since their own may be missing, or in several currencies.
func (v *visit) clustersInUse() (tabs []tab, err error) {
	query := v.reportQuery(v.filter(), model.DimCluster)
	query.Bill = new(model.MaxMoney)
	report, err := v.source.Report(v.ctx, query)
	for _, row := range report.Rows {
		if row.Requests > 0 && len(tabs) < clusterTabs {
			tabs = append(tabs, tab{row.Values[0], v.Here("cluster", row.Values[0]), len(tabs) == 0})
		}
	}
	return tabs, err
}

func helmValues(v *visit) (answer, error) {
	if _, err := v.permitted.WholeClusters(); err != nil {
		return nil, err
	}
	shown, err := v.size()
	if err != nil {
		return nil, err
	}
	if len(shown.Size.Components) == 0 {
		return nil, problem{http.StatusNotFound, "There is nothing to size from in " + v.PeriodName() + "."}
	}
	var values bytes.Buffer
	err = view.SizeHelm(&values, &shown.Size)
	return file{name: "values.yaml", contentType: "application/yaml", content: values.Bytes()}, err
}
