package store

import (
	"context"
	"fmt"

	"github.com/kubetoll/kubetoll/internal/model"
)

func (f fleet) FindingRecords(ctx context.Context, cluster string, period model.Interval) (records []model.FindingRecord, err error) {
	var r model.FindingRecord
	into := []any{
		&r.Cluster, (*int64)(&r.FirstSeen), (*int64)(&r.LastSeen), &r.Fixed, (*string)(&r.Kind), &r.User, &r.Impersonated,
		&r.Caller, &r.LoggedUser, &r.LoggedImpersonated, &r.Component, &r.Client, &r.Namespace, &r.Teams, &r.Verb, &r.Resource, &r.Title, &r.Evidence, &r.Fix, &r.Priced, (*string)(&r.Currency),
		(*int64)(&r.Cost), (*int64)(&r.Saving), &r.Share, &r.SavingShare, &r.Requests, &r.Lists, &r.Bytes,
		&r.LogBytes, (*int64)(&r.LogSaving),
	}
	err = f.store.eachRow(ctx, into, func() error { records, r.Teams = append(records, r), nil; return nil },
		`SELECT cluster, first_seen, last_seen, fixed, kind, user, impersonated, caller, logged_user, logged_impersonated, component, client,
			namespace, teams, verb, resource, title, evidence, fix, priced, currency, cost, saving, share, saving_share, requests, lists, bytes,
			log_bytes, log_saving
		FROM finding_records FINAL WHERE (? = '' OR cluster = ?) AND (NOT fixed OR last_seen >= ?) AND first_seen < ? ORDER BY cluster, id, first_seen`,
		cluster, cluster, int64(period.From), int64(period.To))
	if err != nil {
		return nil, fmt.Errorf("read the findings' history: %w", err)
	}
	return records, nil
}

func (f fleet) SaveReview(ctx context.Context, cluster string, through model.Micros, changed []model.FindingRecord) error {
	type record = model.FindingRecord
	if len(changed) > 0 {
		err := f.store.insert(ctx, "finding_records",
			columnOf("cluster", changed, func(*record) string { return cluster }),
			columnOf("id", changed, func(r *record) string { return r.ID() }),
			columnOf("reviewed", changed, func(*record) int64 { return int64(through) }),
			columnOf("first_seen", changed, func(r *record) int64 { return int64(r.FirstSeen) }),
			columnOf("last_seen", changed, func(r *record) int64 { return int64(r.LastSeen) }),
			columnOf("fixed", changed, func(r *record) bool { return r.Fixed }),
			columnOf("kind", changed, func(r *record) string { return string(r.Kind) }),
			columnOf("user", changed, func(r *record) string { return r.User }),
			columnOf("impersonated", changed, func(r *record) string { return r.Impersonated }),
			columnOf("caller", changed, func(r *record) string { return r.Caller }),
			columnOf("logged_user", changed, func(r *record) string { return r.LoggedUser }),
			columnOf("logged_impersonated", changed, func(r *record) string { return r.LoggedImpersonated }),
			columnOf("component", changed, func(r *record) string { return r.Component }),
			columnOf("client", changed, func(r *record) string { return r.Client }),
			columnOf("namespace", changed, func(r *record) string { return r.Namespace }),
			columnOf("teams", changed, func(r *record) []string { return r.Teams }),
			columnOf("verb", changed, func(r *record) string { return r.Verb }),
			columnOf("resource", changed, func(r *record) string { return r.Resource }),
			columnOf("title", changed, func(r *record) string { return r.Title }),
			columnOf("evidence", changed, func(r *record) string { return r.Evidence }),
			columnOf("fix", changed, func(r *record) string { return r.Fix }),
			columnOf("priced", changed, func(r *record) bool { return r.Priced }),
			columnOf("currency", changed, func(r *record) string { return r.Currency.Code() }),
			columnOf("cost", changed, func(r *record) int64 { return int64(r.Cost) }),
			columnOf("saving", changed, func(r *record) int64 { return int64(r.Saving) }),
			columnOf("log_bytes", changed, func(r *record) int64 { return r.LogBytes }),
			columnOf("log_saving", changed, func(r *record) int64 { return int64(r.LogSaving) }),
			columnOf("share", changed, func(r *record) float64 { return r.Share }),
			columnOf("saving_share", changed, func(r *record) float64 { return r.SavingShare }),
			columnOf("requests", changed, func(r *record) int64 { return r.Requests }),
			columnOf("lists", changed, func(r *record) int64 { return r.Lists }),
			columnOf("bytes", changed, func(r *record) int64 { return r.Bytes }))
		if err != nil {
			return err
		}
	}
	return f.store.insert(ctx, "finding_reviews", cell("cluster", cluster), cell("through", int64(through)))
}

func (f fleet) Reviews(ctx context.Context) (map[string]model.Micros, error) {
	var (
		cluster string
		through model.Micros
		reviews = map[string]model.Micros{}
	)
	err := f.store.eachRow(ctx, []any{&cluster, (*int64)(&through)}, func() error { reviews[cluster] = through; return nil },
		"SELECT cluster, max(through) FROM finding_reviews GROUP BY cluster")
	if err != nil {
		return nil, fmt.Errorf("read how far findings were reviewed: %w", err)
	}
	return reviews, nil
}
