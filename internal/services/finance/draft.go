package finance

import (
	"context"
	"fmt"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/closing"
)

// draftMonth prices an open month as a provisional statement, without what other months add to it.
// It also returns the runs of hours without data.
func (s *Service) draftMonth(ctx context.Context, books *closing.Books, month model.Month, config *model.Config) (*model.Statement, []model.Interval, error) {
	zone, err := config.Location()
	if err != nil {
		return nil, nil, err
	}
	statement := &model.Statement{
		Cluster: books.Cluster, Basis: model.Basis{Month: month, Period: books.Period(month, zone), Config: books.Freeze(config)},
	}
	statement.Position, statement.Previous = books.NextPosition()
	// The mark is read before the usage, so whatever arrives in between makes the next close look again.
	if statement.UsageMark, err = s.store.UsageMark(ctx, books.Cluster, statement.Period, config.Owners.Label); err != nil {
		return nil, nil, err
	}
	charges, gaps, err := s.priceBasis(ctx, books.Cluster, &statement.Basis)
	if err != nil {
		return nil, nil, err
	}
	statement.Add(charges...)
	if statement.Coverage, err = s.reports.Coverage(ctx, books.Cluster, statement.Period); err != nil {
		return nil, nil, err
	}
	statement.Notes = closing.Caveats(statement)
	statement.Coverage.Hours = nil
	return statement, gaps, nil
}

func (s *Service) priceBasis(ctx context.Context, cluster string, basis *model.Basis) ([]model.StatementLine, []model.Interval, error) {
	priced, err := s.reports.PriceMonth(ctx, cluster, basis)
	if err != nil {
		return nil, nil, fmt.Errorf("price %s of cluster %s: %w", basis.Month, cluster, err)
	}
	return closing.Charges(basis, &priced), priced.Gaps, nil
}

// addPending appends the corrections of earlier months, and the adjustments, that no statement has booked.
func (s *Service) addPending(ctx context.Context, books *closing.Books, statement *model.Statement) error {
	for _, month := range books.Months() {
		if month >= statement.Month {
			break
		}
		if err := s.addCorrections(ctx, books, statement, month); err != nil {
			return err
		}
	}
	books.Adjust(statement)
	return nil
}

func (s *Service) addCorrections(ctx context.Context, books *closing.Books, statement *model.Statement, month model.Month) (err error) {
	basis := books.Revise(month, &statement.Config)
	if basis.UsageMark, err = s.store.UsageMark(ctx, books.Cluster, basis.Period, basis.Config.Owners.Label); err != nil {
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
	basis.Config.Owners = basis.Config.Owners.FilledFrom(s.config().Owners.In(books.Cluster))
	fresh, _, err := s.priceBasis(ctx, books.Cluster, &basis)
	if err != nil {
		return err
	}
	posting := books.Posting(month)
	for _, earlier := range posting {
		if earlier.Lines == nil {
			if err := s.store.LoadLines(ctx, earlier); err != nil {
				return err
			}
		}
	}
	statement.Revisions = append(statement.Revisions, basis)
	closing.Correct(statement, month, reason, posting, fresh)
	return nil
}
