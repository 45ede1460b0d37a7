package billing

import (
	"cmp"
	"context"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Charges gives a month's lines as a report of all data has them, and who owned each payer's usage when.
func Charges(ctx context.Context, source Source, terms Terms) (model.Charges, error) {
	c, err := readCosting(ctx, source, terms, terms.Period, true)
	if err != nil {
		return model.Charges{}, err
	}
	// Before pricing, since that may spread (platform) over thousands of accounts.
	charges := model.Charges{Closed: terms.Posted != nil, Ownerships: c.ownerships()}
	if err := c.price(); err != nil {
		return model.Charges{}, err
	}
	if charges.Currency = c.priced.Currency; !c.empty() {
		charges.Lines = c.priced.Lines
	}
	charges.Abstract, err = c.storedAbstract(ctx, source)
	return charges, err
}

func (c *costing) ownerships() []model.Ownership {
	slices.SortFunc(c.stretches, func(a, b stretch) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Groups, b.Groups), cmp.Compare(a.From, b.From))
	})
	var ownerships []model.Ownership
	for i, s := range c.stretches {
		if i > 0 && s.Payer == c.stretches[i-1].Payer && s.holding == c.stretches[i-1].holding {
			continue
		}
		ownership := model.Ownership{Payer: s.Payer, From: s.From}
		for _, part := range s.holding.accounts {
			ownership.Shares = append(ownership.Shares, model.TeamShare{Team: part.team, CostCenter: part.costCenter, Share: part.width()})
		}
		ownerships = append(ownerships, ownership)
	}
	return ownerships
}
