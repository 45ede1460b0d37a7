package console

import (
	"context"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

type sizeView struct {
	Cluster string
	Size    model.Size
	Tabs    []tab
	Pager   pager
}

func (c *console) size(v *visit) (_ answer, err error) {
	picked, tabs := v.oneCluster()
	view := sizeView{Cluster: picked.Cluster, Tabs: tabs}
	if picked.Cluster != "" {
		view.Size, err = cached(v.ctx, c.cache, forLong, picked, func(ctx context.Context, q clusterPeriod) (model.Size, error) {
			return c.source.Diagnosis.Size(ctx, q.Cluster, q.Period, model.SizePlan{})
		})
	}
	if !v.Admin {
		view.Size = model.Size{Teams: slices.DeleteFunc(slices.Clone(view.Size.Teams), func(t model.TeamSize) bool { return t.Team != v.OwnTeam })}
	}
	view.Size.Teams, view.Pager = paginate(v, view.Size.Teams)
	return page{template: "size", title: "Size", view: view}, err
}
