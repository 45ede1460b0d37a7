package report

import (
	"context"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Explain shows how the cost that the query's filter keeps came about. The query's grouping is not used.
// The result describes whole clusters too, as Report.Months does.
func (s *Service) Explain(ctx context.Context, query model.ReportQuery) (model.Explanation, error) {
	snapshot, err := s.Snapshot(ctx, query.Bill == nil)
	if err != nil {
		return model.Explanation{}, err
	}
	book, err := snapshot.Book(ctx, query)
	if err != nil {
		return model.Explanation{}, err
	}
	explanation, err := book.Explain(ctx, query.Filter)
	if err != nil || !explanation.Priced || query.Month == "" && query.Period.From == 0 {
		return explanation, err
	}
	if query.Month == "" && query.Period.To == 0 {
		query.Period.To = explanation.Period.To
	}
	earlier, err := snapshot.earlierBook(ctx, query)
	if err != nil {
		return explanation, err
	}
	explanation.Change, err = book.Change(ctx, earlier, query.Filter)
	return explanation, err
}
