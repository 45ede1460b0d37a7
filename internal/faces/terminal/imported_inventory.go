package terminal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// ImportedInventory says what some dumps held.
func (p Printer) ImportedInventory(inventory model.Inventory, files int) error {
	var (
		objects            int64
		resources, partial []string
	)
	for _, count := range inventory.Counts {
		resource := model.GroupResource(count.Group, count.Resource)
		objects, resources = objects+count.Objects, append(resources, resource)
		if count.Partial {
			partial = append(partial, resource)
		}
	}
	var out strings.Builder
	fmt.Fprintf(&out, "Imported an inventory of %s from %s, as of %s UTC.\n",
		counted(objects, "object", ""), counted(int64(files), "dump", ""), inventory.At.Time().Format("2006-01-02 15:04:05"))
	line := func(label, text string) { fmt.Fprintf(&out, "  %-10s %s\n", label, Printable(text)) }
	line("Resources", strings.Join(slices.Compact(resources), ", "))
	if len(partial) > 0 {
		line("Partial", strings.Join(partial, ", ")+": of one namespace or object, so there may be more")
	}
	if len(inventory.Namespaces) > 0 {
		line("Labels", "of "+counted(int64(len(inventory.Namespaces)), "namespace", ""))
	}
	_, err := fmt.Fprint(p.Out, out.String())
	return err
}
