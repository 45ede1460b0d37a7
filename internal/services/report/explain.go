package report

import (
	"context"
	"maps"
	"slices"

	"github.com/kubetoll/kubetoll/attribute"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/billing"
)

// ExplainQuery asks how the cost that its Filter keeps came about. Its grouping is not used.
type ExplainQuery struct {
	model.ReportQuery
	// Name, if set, narrows the filter to the team, namespace or user of that name: the first that has usage.
	Name string
	// Brief leaves out the rows by caller and call.
	Brief bool
}

// Explain shows how a subject's cost came about. It fails if the subject has neither usage nor cost.
func (s *Service) Explain(ctx context.Context, query ExplainQuery) (model.Explanation, error) {
	for _, subject := range readings(query) {
		query.Filter = subject
		e, err := s.explain(ctx, query.ReportQuery, query.Brief)
		if err != nil {
			return e, err
		}
		if len(e.Pools) > 0 || len(e.Booked) > 0 || e.Change != nil && e.Change.Previous != 0 {
			gaps, err := s.gapNotes(ctx, query.ReportQuery, e.Period)
			e.Subject, e.Notes = subject, append(billing.ExplanationNotes(&e), gaps...)
			if query.Compare.IsNamed() && e.Change == nil {
				e.Notes = append(e.Notes, nothingToCompare)
			}
			return e, err
		}
	}
	const hint = "`kubetoll report --by team,namespace,caller` lists the names"
	if query.Name == "" {
		return model.Explanation{}, model.Absentf("%s has no usage in the period: %s", query.Filter.Subject(), hint)
	}
	return model.Explanation{}, model.Absentf("no team, namespace or user called %q has usage in the period: %s", query.Name, hint)
}

// readings lists the filters that a query may mean. None keeps more than the query's own.
func readings(query ExplainQuery) (subjects []model.Filter) {
	if query.Name == "" {
		subjects = []model.Filter{query.Filter}
		// A role or a job's project is never logged as a user, and a caller may be typed in another spelling.
		for _, dimension := range []model.Dimension{model.DimUser, model.DimCaller} {
			if names := query.Filter[dimension]; len(names) == 1 {
				others := maps.Clone(query.Filter)
				delete(others, dimension)
				subjects = append(subjects, asCaller(others, names[0])...)
			}
		}
		return subjects
	}
	for _, dimension := range model.SubjectDimensions() {
		if dimension != model.DimCaller && query.Filter.Keeps(dimension, query.Name) {
			subjects = append(subjects, query.Filter.With(dimension, query.Name))
		}
	}
	return append(subjects, asCaller(query.Filter, query.Name)...)
}

// asCaller reads a name as it is, and as the stable name that it would get, such as that of an IAM role in either spelling.
func asCaller(filter model.Filter, name string) (subjects []model.Filter) {
	for _, caller := range slices.Compact([]string{name, attribute.Classify(model.Rules{}, &model.Caller{User: name}).Name}) {
		if filter.Keeps(model.DimCaller, caller) {
			subjects = append(subjects, filter.With(model.DimCaller, caller))
		}
	}
	return subjects
}

func (s *Service) explain(ctx context.Context, query model.ReportQuery, brief bool) (model.Explanation, error) {
	snapshot, err := s.Snapshot(ctx, query.Bill == nil)
	if err != nil {
		return model.Explanation{}, err
	}
	book, err := snapshot.Book(ctx, query)
	if err != nil {
		return model.Explanation{}, err
	}
	explain := book.Explain
	if brief {
		explain = book.ExplainBriefly
	}
	explanation, err := explain(ctx, query.Filter)
	if err != nil || !explanation.Priced {
		return explanation, err
	}
	earlier, err := snapshot.earlierBook(ctx, query, book)
	if err != nil || earlier == nil {
		return explanation, err
	}
	explanation.Change, err = book.Change(ctx, earlier, query.Filter)
	return explanation, err
}
