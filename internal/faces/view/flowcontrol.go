package view

import (
	"io"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/advise"
)

// FlowControl writes the manifests that contain the noisy callers of one cluster. It writes nothing if there are none.
func FlowControl(w io.Writer, found *model.Findings) error {
	if slices.ContainsFunc(found.Rows, func(f model.Finding) bool { return f.Cluster != found.Rows[0].Cluster }) {
		return model.Mistakef("these findings are from several clusters: name one with --cluster")
	}
	manifests, err := advise.FlowControl(found.Rows)
	if err == nil {
		_, err = w.Write(manifests)
	}
	return err
}
