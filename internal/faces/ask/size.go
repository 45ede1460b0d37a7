package ask

import (
	"context"
	"strings"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/faces/query"
	"github.com/kubetoll/kubetoll/internal/faces/view"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/advise"
)

// Size asks what resources a control plane should have.
type Size struct {
	observed
	plan model.SizePlan
}

// plannedFlag sets one input of a plan.
type plannedFlag struct {
	planned map[model.SizeInput]float64
	input   model.SizeInput
}

func (f plannedFlag) String() string { return "" }
func (f plannedFlag) Type() string   { return "number" }

func (f plannedFlag) Set(text string) error {
	value, err := query.Planned(f.input, text)
	f.planned[f.input] = value
	return err
}

func (q *Size) Declare(f *Flags) {
	q.declare(f, "the last week that has data")
	q.plan.Planned = map[model.SizeInput]float64{}
	q.plan.HeadroomPercent = f.Float64("headroom", model.DefaultHeadroomPercent, "`percent` to add to each formula")
	for _, input := range model.SizeInputs() {
		usage := "planned " + strings.ReplaceAll(string(input), "_", " ")
		if input == model.DataSize {
			usage = "planned `size` of etcd's data, such as 2Gi"
		}
		f.Var(plannedFlag{q.plan.Planned, input}, flagName(input), usage)
	}
}

func (q *Size) Check() error {
	if headroom := *q.plan.HeadroomPercent; !(headroom >= 0 && headroom <= 1000) {
		return model.Mistakef("--headroom must lie between 0 and 1000")
	}
	return q.period.Check()
}

// Storeless reports whether the cluster is only planned, so that Answer needs no source.
func (q *Size) Storeless() bool { return len(q.plan.Planned) > 0 && q.observed == observed{} }

func (q *Size) Answer(ctx context.Context, source access.Source, config *model.Config) (model.Size, error) {
	if q.Storeless() {
		return advise.Size(advise.SizeEvidence{}, q.plan), nil
	}
	cluster, period, err := q.resolve(ctx, source, config)
	if err != nil {
		return model.Size{}, err
	}
	return source.Size(ctx, cluster, period, q.plan)
}

func (q *Size) Formats() []Format[model.Size] {
	return []Format[model.Size]{asJSON(view.SizeJSON), {"helm", YAMLType, view.SizeHelm}}
}
