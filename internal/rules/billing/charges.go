package billing

import (
	"cmp"
	"context"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Charges gives a month's lines as a report of all data has them, and who owned each payer's usage when.
func Charges(ctx context.Context, source Source, terms Terms) (model.Charges, error) {
	l, err := readLedger(ctx, source, terms, terms.Period, true)
	if err != nil {
		return model.Charges{}, err
	}
	// Before pricing, since that may spread (platform) over thousands of accounts.
	charges := model.Charges{Closed: terms.Posted != nil, Ownerships: l.ownerships()}
	if err := l.price(); err != nil {
		return model.Charges{}, err
	}
	if charges.Currency = l.priced.Currency; !l.empty() {
		charges.Lines = l.priced.Lines
	}
	return charges, nil
}

func (l *ledger) ownerships() []model.Ownership {
	slices.SortFunc(l.stretches, func(a, b stretch) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Groups, b.Groups), cmp.Compare(a.From, b.From))
	})
	var ownerships []model.Ownership
	for i, s := range l.stretches {
		if i > 0 && s.Payer == l.stretches[i-1].Payer && s.holding == l.stretches[i-1].holding {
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
