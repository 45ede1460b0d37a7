package worker

import (
	"cmp"

	"github.com/kubetoll/kubetoll/ingest/record"
	"github.com/kubetoll/kubetoll/internal/model"
)

// reader decodes our own records and foreign ones.
type reader struct {
	own     *record.Decoder
	cluster string
}

func newReader(cluster string) *reader { return &reader{own: record.NewDecoder(), cluster: cluster} }

// read appends what it can read of r, and a reject for the rest, which it also returns.
func (d *reader) read(r record.Record, into *record.Contents) (cluster string, reject *model.Reject) {
	var err error
	if cluster = r.Cluster; r.Kind != record.Foreign {
		err = d.own.Decode(r, into)
	} else {
		cluster, err = cmp.Or(d.cluster, cluster), errNoCluster
	}
	if err == nil {
		return cluster, nil
	}
	if model.CheckClusterName(cluster) != nil {
		cluster = ""
	}
	reject = &model.Reject{Place: "the spool", Reason: err.Error(), Offsets: r.Origin}
	if r.Origin.Topic != "" {
		reject.Place = r.Origin.String()
	}
	into.Rejects = append(into.Rejects, *reject)
	return cluster, reject
}
