package view

import (
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/kubetoll/kubetoll/internal/model"
)

// SizeHelm writes the recommended resources as Helm values.
func SizeHelm(w io.Writer, size *model.Size) error {
	keys := map[model.Component]string{
		model.APIServer: "apiServer", model.Scheduler: "scheduler", model.ControllerManager: "controllerManager", model.Etcd: "etcd",
	}
	var out strings.Builder
	out.WriteString("controlPlane:\n")
	for _, component := range size.Components {
		fmt.Fprintf(&out, "  %s:\n", keys[component.Component])
		if component.IOPS != nil {
			fmt.Fprintf(&out, "    # The disk needs %s IOPS.\n", component.IOPS.Recommended)
		}
		out.WriteString("    resources:\n")
		for i, kind := range []string{"requests", "limits"} {
			times, memory := float64(i+1), component.Memory.Recommended
			// Recommendations are multiples of 256Mi, which two decimals of a Gi hold exactly.
			memory.Value *= times
			fmt.Fprintf(&out, "      %s:\n        cpu: \"%s\"\n        memory: %s\n", kind, humanize.FtoaWithDigits(times*component.CPU.Recommended.Value, 1), memory)
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}
