package store

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/kubetoll/kubetoll/internal/model"
)

// SaveAdjustment records a transfer. Saving its ID again replaces it.
func (s *Store) SaveAdjustment(ctx context.Context, a model.Adjustment) error {
	return s.insertInOrder(ctx, "adjustments", cell("cluster", a.Cluster), cell("id", a.ID), cell("recorded", int64(a.Recorded)),
		cell("from_team", a.From), cell("to_team", a.To), cell("amount", int64(a.Amount)), cell("currency", a.Currency.Code()), cell("reason", a.Reason),
		cell("cancelled", int64(a.Cancelled)))
}

// Adjustments returns every transfer of a cluster, booked or not, oldest first. With no cluster, it returns those of all.
func (s *Store) Adjustments(ctx context.Context, cluster string) ([]model.Adjustment, error) {
	var (
		a                model.Adjustment
		recorded, amount int64
		currency         string
		adjustments      []model.Adjustment
	)
	err := inOrder(ctx, func(ctx context.Context) error {
		adjustments = nil
		return s.eachClusterRow(ctx, cluster, []any{&a.Cluster, &a.ID, &recorded, &a.From, &a.To, &amount, &currency, &a.Reason, (*int64)(&a.Cancelled)}, func() error {
			a.Recorded, a.Amount, a.Currency = model.Micros(recorded), model.Money(amount), model.Currency(currency)
			adjustments = append(adjustments, a)
			return nil
		}, `SELECT cluster, id, recorded, from_team, to_team, amount, currency, reason, cancelled FROM adjustments FINAL
			WHERE `+ofCluster+` ORDER BY recorded, id`)
	})
	if err != nil {
		return nil, fmt.Errorf("read adjustments: %w", err)
	}
	return adjustments, nil
}

// SaveAmendment puts a cluster's closed month under a new configuration.
func (s *Store) SaveAmendment(ctx context.Context, cluster string, amendment model.Amendment) error {
	config, err := json.Marshal(amendment.Config)
	if err != nil {
		return err
	}
	return s.insertInOrder(ctx, "amendments", cell("cluster", cluster), cell("month", string(amendment.Month)),
		cell("recorded", int64(amendment.Recorded)), cell("config", string(config)))
}

// Amendments returns the latest amendment of each of a cluster's months that has one.
func (s *Store) Amendments(ctx context.Context, cluster string) (map[model.Month]model.Amendment, error) {
	var (
		month, config string
		recorded      int64
		amendments    = map[model.Month]model.Amendment{}
	)
	err := inOrder(ctx, func(ctx context.Context) error {
		return s.eachClusterRow(ctx, cluster, []any{new(string), &month, &recorded, &config}, func() error {
			amendment := model.Amendment{Month: model.Month(month), Recorded: model.Micros(recorded)}
			err := json.Unmarshal([]byte(config), &amendment.Config)
			amendments[amendment.Month] = amendment
			return err
		}, "SELECT cluster, month, recorded, config FROM amendments FINAL WHERE "+ofCluster)
	})
	if err != nil {
		return nil, fmt.Errorf("read amendments: %w", err)
	}
	return amendments, nil
}
