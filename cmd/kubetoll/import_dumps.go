package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/kubetoll/kubetoll/internal/faces/query"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
	"github.com/kubetoll/kubetoll/internal/services/intake"
)

const (
	needsInventoryTime = "a dump does not say when it was taken: give --inventory-at, or import it together with the logs that it starts"
	noDump             = "--inventory-at: no input is the output of kubectl get -o json"
)

func (c *importCommand) checkDumps(inputs *intake.Inputs) error {
	switch {
	case c.inventoryAt != "" && !inputs.MayHoldDumps():
		return model.Mistakef(noDump)
	case c.inventoryAt == "" && len(inputs.Dumps) > 0 && len(inputs.Logs) == 0:
		return model.Mistakef(needsInventoryTime)
	}
	_, err := query.Bound("--inventory-at", c.inventoryAt, time.UTC)
	return err
}

// importDumps takes the time of the requests just imported, or zero.
func (c *importCommand) importDumps(ctx context.Context, svc *services.Set, inputs *intake.Inputs, logged model.Interval) error {
	if !inputs.HoldsDumps() {
		if c.inventoryAt != "" {
			return errors.New(noDump)
		}
		return nil
	}
	at, err := query.Bound("--inventory-at", c.inventoryAt, c.out.Zone)
	if at = cmp.Or(at, logged.From); err != nil || at == 0 {
		return cmp.Or(err, errors.New(needsInventoryTime))
	}
	add, finish := c.out.Progress("Reading dumps", -1, true)
	inventory, files, failure := inputs.ReadDumps(add)
	finish()
	if len(inventory.Counts) == 0 {
		if failure == nil {
			c.out.Warnf("the dumps hold no objects")
		}
		return failure
	}
	inventory.At = at
	if err := svc.Writer.ImportInventory(ctx, c.cluster, inventory); err != nil {
		return errors.Join(failure, err)
	}
	return errors.Join(failure, c.out.ImportedInventory(inventory, files))
}
