package console

import (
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
		view.Size, err = v.permitted.Size(v.ctx, picked.Cluster, picked.Period, model.SizePlan{})
	}
	view.Size.Teams, view.Pager = paginate(v, view.Size.Teams)
	return page{template: "size", title: "Size", view: view}, err
}
