package billing

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
)

// memory is a Source that holds each cluster's usage in a slice.
type memory map[string][]model.Usage

func usageValue(u *model.Usage, dimension model.Dimension) string {
	return map[model.Dimension]string{
		model.DimNamespace: u.Namespace, model.DimComponent: u.Component, model.DimCaller: u.User, model.DimUser: u.User, model.DimClient: u.Client,
		model.DimVerb: u.Verb, model.DimResource: u.Resource, model.DimTargetNamespace: u.TargetNamespace,
		model.DimCause: u.Cause, model.DimEvidence: string(u.Evidence),
	}[dimension]
}

func (m memory) SumUsage(_ context.Context, query model.UsageQuery, visit func(*model.UsageSum)) error {
	type key struct {
		model.Payer
		from   model.Micros
		values string
	}
	sums := map[key]*model.UsageSum{}
	for _, u := range m[query.Cluster] {
		kept := query.Period.Contains(u.Quarter)
		for dimension := range query.Filter {
			kept = kept && query.Filter.Keeps(dimension, usageValue(&u, dimension))
		}
		if !kept {
			continue
		}
		sum := model.UsageSum{From: query.Period.From}
		for _, cut := range slices.Concat(query.Cuts, query.NamespaceCuts[u.Namespace]) {
			if cut <= u.Quarter {
				sum.From = max(sum.From, cut)
			}
		}
		if query.ByNamespace {
			sum.Namespace = u.Namespace
		}
		if query.BySubject {
			sum.Subject, sum.Groups = u.Subject, u.Groups
		}
		for _, dimension := range query.By {
			sum.Values = append(sum.Values, usageValue(&u, dimension))
		}
		k := key{sum.Payer, sum.From, strings.Join(sum.Values, "\x00")}
		if sums[k] == nil {
			sums[k] = &sum
		}
		sums[k].Add(u.Quantities)
	}
	// Map order shows up any dependence on the order of rows.
	for _, sum := range sums {
		visit(sum)
	}
	return nil
}

func (m memory) Activity(_ context.Context, cluster string, period model.Interval) (activity model.Activity, _ error) {
	requests, cpu := map[model.Micros]int64{}, map[model.Micros]int64{}
	for _, u := range m[cluster] {
		if !period.Contains(u.Quarter) {
			continue
		}
		if u.Requests > 0 {
			activity.Quarters = append(activity.Quarters, u.Quarter)
		}
		requests[u.Quarter] += u.Requests
		cpu[u.Quarter] += u.CPUMicros
		activity.HasReads = activity.HasReads || u.Verb == "get" || u.Verb == "list"
		if u.Evidence == model.Measured {
			activity.Evidence.Measured += u.Bytes
		} else {
			activity.Evidence.Modelled += u.Bytes
		}
	}
	for quarter, count := range requests {
		if activity.Requests += count; cpu[quarter] == 0 {
			activity.RequestsWithoutCPU += count
		}
	}
	slices.Sort(activity.Quarters)
	activity.Quarters = slices.Compact(activity.Quarters)
	return activity, nil
}

type failer interface {
	Helper()
	Fatal(...any)
}

func instant(text string) model.Micros {
	t, err := time.Parse("2006-01-02 15:04", text)
	if err != nil {
		panic(err)
	}
	return model.MicrosOf(t)
}

func number(text string) decimal.Decimal { return decimal.RequireFromString(text) }

func termsOf(t failer, config *model.Config, cluster string, month model.Month) Terms {
	t.Helper()
	zone, err := config.Location()
	if err != nil {
		t.Fatal(err)
	}
	return Terms{
		Cluster: cluster, Month: month, Period: month.Interval(zone), Config: config, Method: config.MethodFor(cluster, nil),
		Now: instant("2030-01-01 00:00"),
	}
}

func mustPrice(t failer, source Source, terms Terms) model.PricedMonth {
	t.Helper()
	priced, err := Price(context.Background(), source, terms)
	if err != nil {
		t.Fatal(err)
	}
	return priced
}

func mustOpen(t failer, source Source, scope Scope) *Book {
	t.Helper()
	book, err := Open(context.Background(), source, scope)
	if err != nil {
		t.Fatal(err)
	}
	return book
}

func mustReport(t failer, book *Book, filter model.Filter, by ...model.Dimension) model.Report {
	t.Helper()
	report, err := book.Report(context.Background(), by, filter, true)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// costs lists a report's rows that cost anything, by their values joined with spaces.
func costs(report model.Report) map[string]model.Money {
	byValues := map[string]model.Money{}
	for _, row := range report.Rows {
		if row.Cost != 0 {
			byValues[strings.Join(row.Values, " ")] = row.Cost
		}
	}
	return byValues
}
