package store

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/kubetoll/kubetoll/internal/model"
)

// SaveBills records imported bills, all or none. Each replaces any earlier one of its cluster and month.
func (s *Store) SaveBills(ctx context.Context, bills []model.ImportedBill) error {
	if len(bills) == 0 {
		return nil
	}
	texts := make([]string, len(bills))
	for i := range bills {
		text, err := json.Marshal(&bills[i])
		if err != nil {
			return err
		}
		texts[i] = string(text)
	}
	return s.insertInOrder(ctx, "imported_bills", column{"bill", texts},
		columnOf("cluster", bills, func(b *model.ImportedBill) string { return b.Cluster }),
		columnOf("month", bills, func(b *model.ImportedBill) string { return string(b.Month) }),
		columnOf("imported", bills, func(b *model.ImportedBill) int64 { return int64(b.Imported) }))
}

// ImportedBills returns the latest bill of each cluster and month, in that order.
func (s *Store) ImportedBills(ctx context.Context) (bills []model.ImportedBill, err error) {
	var text string
	err = s.eachRow(ctx, []any{&text}, func() error {
		var bill model.ImportedBill
		err := json.Unmarshal([]byte(text), &bill)
		if !bill.Forgotten {
			bills = append(bills, bill)
		}
		return err
	}, "SELECT bill FROM imported_bills FINAL ORDER BY cluster, month")
	if err != nil {
		return nil, fmt.Errorf("read the imported bills: %w", err)
	}
	return bills, nil
}
