package bills

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// List returns the bill of each month that has requests or an export, by month and cluster. The amounts are those that reports split.
// Zero months, or no cluster, stand for all.
func (s *Service) List(ctx context.Context, months model.Months, cluster string) ([]model.ListedBill, error) {
	query := model.ReportQuery{Filter: model.Filter{}}
	if query.SetMonths(months); cluster != "" {
		query.Filter[model.DimCluster] = []string{cluster}
	}
	imported, err := s.store.ImportedBills(ctx)
	if err != nil {
		return nil, err
	}
	imported = slices.DeleteFunc(imported, func(bill model.ImportedBill) bool {
		return !query.Filter.Keeps(model.DimCluster, bill.Cluster) || months.First != "" && !months.Contains(bill.Month)
	})
	report, err := s.reports.Answer(ctx, query)
	if err != nil {
		return nil, err
	}
	settings, listed := s.config.Get(), map[model.ClusterMonth]*model.ListedBill{}
	for i := range report.Months {
		month := &report.Months[i]
		key := model.ClusterMonth{Cluster: month.Cluster, Month: month.Month}
		bill := &model.ListedBill{
			ClusterMonth: key, Currency: month.Currency, Amount: month.Bill, Items: month.Pools.Items,
			Closed: month.Closed, EstimatedFrom: month.EstimatedFrom,
		}
		switch listed[key] = bill; {
		case !month.HasBill:
		case month.Closed:
			bill.Source = model.PostedBill
		case month.EstimatedFrom != "":
			bill.Source = model.EstimatedBill
		default:
			bill.Source = settings.Cluster(key.Cluster).Bill.Due(key.Month).Source
		}
	}
	for i := range imported {
		bill := &imported[i]
		if listed[bill.Key()] == nil {
			listed[bill.Key()] = unreported(bill, settings)
		}
		listed[bill.Key()].Imported = bill
	}
	rows := make([]model.ListedBill, 0, len(listed))
	for _, key := range slices.SortedFunc(maps.Keys(listed), func(a, b model.ClusterMonth) int {
		return cmp.Or(cmp.Compare(a.Month, b.Month), cmp.Compare(a.Cluster, b.Cluster))
	}) {
		rows = append(rows, *listed[key])
	}
	return rows, nil
}

// unreported is for a month that has an export and no requests, which a report covers only if it is asked for.
func unreported(bill *model.ImportedBill, settings *model.Config) *model.ListedBill {
	listed := &model.ListedBill{ClusterMonth: bill.Key(), Currency: bill.Currency, Source: model.ExportedBill, Items: bill.Items}
	total := bill.Total()
	if due := settings.Cluster(bill.Cluster).Bill.Due(bill.Month); due.Source == model.TypedBill && due.Rest.Fixed != nil {
		listed.Currency, listed.Source, listed.Items, total = settings.Currency, model.TypedBill, nil, *due.Rest.Fixed
	}
	listed.Amount, _ = listed.Currency.Money(total) // Both were checked when they were read.
	return listed
}
