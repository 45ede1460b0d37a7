package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// ChargesStamps lists the months that the `charges` view holds.
func (s *Store) ChargesStamps(ctx context.Context) ([]model.ChargesStamp, error) {
	var (
		stamp  model.ChargesStamp
		stamps []model.ChargesStamp
	)
	err := s.eachRow(ctx, []any{&stamp.Cluster, (*string)(&stamp.Month), &stamp.Inputs, &stamp.Attribution}, func() error {
		stamps = append(stamps, stamp)
		return nil
	}, "SELECT cluster, month, inputs, attribution FROM priced_months FINAL")
	if err != nil {
		return nil, fmt.Errorf("list the priced months: %w", err)
	}
	return stamps, nil
}

func (f fleet) Abstracts(ctx context.Context, stamps []model.ChargesStamp) (map[model.ClusterMonth][]byte, error) {
	abstracts, wanted := map[model.ClusterMonth][]byte{}, map[model.ChargesStamp]bool{}
	if len(stamps) == 0 {
		return abstracts, nil
	}
	for _, stamp := range stamps {
		wanted[stamp] = true
	}
	distinct := func(field func(*model.ChargesStamp) string) string {
		return stringArray(slices.Compact(slices.Sorted(slices.Values(fieldOf(stamps, field)))))
	}
	var (
		stamp    model.ChargesStamp
		abstract string
	)
	// A stamp tells all that its row follows from, so a replaced row that has it is as good.
	err := f.store.eachRow(ctx, []any{&stamp.Cluster, (*string)(&stamp.Month), &stamp.Inputs, &stamp.Attribution, &abstract}, func() error {
		if wanted[stamp] && abstract != "" {
			abstracts[model.ClusterMonth{Cluster: stamp.Cluster, Month: stamp.Month}] = []byte(abstract)
		}
		return nil
	}, "SELECT cluster, month, inputs, attribution, abstract FROM priced_months PREWHERE closed AND cluster IN "+
		distinct(func(s *model.ChargesStamp) string { return s.Cluster })+" AND month IN "+distinct(func(s *model.ChargesStamp) string { return string(s.Month) }))
	if err != nil {
		return nil, fmt.Errorf("read the closed months' abstracts: %w", err)
	}
	return abstracts, nil
}

// ReplaceCharges replaces months in the `charges` view, each one whole.
func (s *Store) ReplaceCharges(ctx context.Context, months []model.Charges) error {
	if len(months) == 0 {
		return nil
	}
	type share struct {
		*model.Ownership
		model.TeamShare
	}
	shares := make([][]share, len(months))
	for m := range months {
		for i := range months[m].Ownerships {
			for _, team := range months[m].Ownerships[i].Shares {
				shares[m] = append(shares[m], share{&months[m].Ownerships[i], team})
			}
		}
	}
	lines := fieldOf(months, func(c *model.Charges) []model.Line { return c.Lines })
	return s.insert(ctx, "priced_months",
		columnOf("cluster", months, func(c *model.Charges) string { return c.Cluster }),
		columnOf("month", months, func(c *model.Charges) string { return string(c.Month) }),
		columnOf("version", months, func(c *model.Charges) int64 { return int64(c.PricedAt) }),
		columnOf("inputs", months, func(c *model.Charges) uint64 { return c.Inputs }),
		columnOf("attribution", months, func(c *model.Charges) uint32 { return c.Attribution }),
		columnOf("currency", months, func(c *model.Charges) string { return c.Currency.Code() }),
		columnOf("decimals", months, func(c *model.Charges) uint8 { return uint8(c.Currency.Decimals()) }),
		columnOf("closed", months, func(c *model.Charges) bool { return c.Closed }),
		columnOf("abstract", months, func(c *model.Charges) string { return string(c.Abstract) }),
		arraysOf("teams", lines, func(l *model.Line) string { return l.Team }),
		arraysOf("cost_centers", lines, func(l *model.Line) string { return l.CostCenter }),
		arraysOf("namespaces", lines, func(l *model.Line) string { return l.Namespace }),
		arraysOf("drivers", lines, func(l *model.Line) string { return string(l.Driver) }),
		arraysOf("quantities", lines, func(l *model.Line) string { return l.Quantity.String() }),
		arraysOf("unit_prices", lines, func(l *model.Line) string { return l.UnitPrice.String() }),
		arraysOf("costs", lines, func(l *model.Line) int64 { return int64(l.Cost) }),
		arraysOf("payer_namespaces", shares, func(s *share) string { return s.Namespace }),
		arraysOf("payer_subjects", shares, func(s *share) string { return s.Subject }),
		arraysOf("payer_groups", shares, func(s *share) string { return s.Groups }),
		arraysOf("owned_from", shares, func(s *share) uint32 { return uint32(s.From / model.Second) }),
		arraysOf("owner_teams", shares, func(s *share) string { return s.Team }),
		arraysOf("owner_cost_centers", shares, func(s *share) string { return s.CostCenter }),
		arraysOf("owner_shares", shares, func(s *share) uint64 { return s.Share }),
	)
}

// arraysOf makes an array column from one field of each row's elements.
func arraysOf[Element, Value any](name string, rows [][]Element, field func(*Element) Value) column {
	return columnOf(name, rows, func(elements *[]Element) []Value { return fieldOf(*elements, field) })
}
