package pipeline

import (
	"context"
	"fmt"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/closing"
)

// draftMonth prices an open month as a provisional statement, without what other months add to it.
func (p *Pipeline) draftMonth(ctx context.Context, books *closing.Books, month model.Month, config *model.Config) (*model.Statement, error) {
	zone, err := config.Location()
	if err != nil {
		return nil, err
	}
	statement := &model.Statement{
		Cluster: books.Cluster, Basis: model.Basis{Month: month, Period: books.Period(month, zone), Config: books.Freeze(config)},
	}
	statement.Position, statement.Previous = books.NextPosition()
	// The mark is read before the usage, so whatever arrives in between makes the next close look again.
	if statement.UsageMark, err = p.store.UsageMark(ctx, books.Cluster, statement.Period, config.Owners.Label); err != nil {
		return nil, err
	}
	charges, err := p.priceBasis(ctx, books.Cluster, &statement.Basis)
	if err != nil {
		return nil, err
	}
	statement.Add(charges...)
	if statement.Coverage, err = p.Coverage(ctx, books.Cluster, statement.Period); err != nil {
		return nil, err
	}
	statement.Notes = closing.Caveats(statement)
	statement.Coverage.Hours = nil
	return statement, nil
}

func (p *Pipeline) priceBasis(ctx context.Context, cluster string, basis *model.Basis) ([]model.StatementLine, error) {
	priced, err := p.PriceMonth(ctx, cluster, basis.Month, basis.Period, &basis.Config)
	if err != nil {
		return nil, fmt.Errorf("price %s of cluster %s: %w", basis.Month, cluster, err)
	}
	return closing.Charges(basis, &priced), nil
}

// addPending appends the corrections of earlier months, and the adjustments, that no statement has booked.
func (p *Pipeline) addPending(ctx context.Context, books *closing.Books, statement *model.Statement) error {
	for _, month := range books.Months() {
		if month >= statement.Month {
			break
		}
		if err := p.addCorrections(ctx, books, statement, month); err != nil {
			return err
		}
	}
	books.Adjust(statement)
	return nil
}

func (p *Pipeline) addCorrections(ctx context.Context, books *closing.Books, statement *model.Statement, month model.Month) (err error) {
	basis := books.Revise(month, &statement.Config)
	if basis.UsageMark, err = p.store.UsageMark(ctx, books.Cluster, basis.Period, basis.Config.Owners.Label); err != nil {
		return err
	}
	reason := books.Change(&basis)
	if reason == "" {
		return nil
	}
	if was := basis.Config.Currency.Code(); was != statement.Config.Currency.Code() {
		statement.Notes = append(statement.Notes, fmt.Sprintf("%s has changed, but it was closed in %s, so this statement does not correct it.", month, was))
		return nil
	}
	fresh, err := p.priceBasis(ctx, books.Cluster, &basis)
	if err != nil {
		return err
	}
	posting := books.Posting(month)
	for _, earlier := range posting {
		if earlier.Lines == nil {
			if err := p.store.LoadLines(ctx, earlier); err != nil {
				return err
			}
		}
	}
	statement.Revisions = append(statement.Revisions, basis)
	closing.Correct(statement, month, reason, posting, fresh)
	return nil
}
