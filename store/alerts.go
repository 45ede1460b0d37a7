package store

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

func (f fleet) Alerts(ctx context.Context, since model.Micros) (alerts []model.Alert, err error) {
	var text string
	err = inOrder(ctx, func(ctx context.Context) error {
		alerts = nil
		return f.store.eachRow(ctx, []any{&text}, func() error {
			alerts = append(alerts, model.Alert{})
			return json.Unmarshal([]byte(text), &alerts[len(alerts)-1])
		}, "SELECT alert FROM alerts FINAL WHERE ended = 0 OR ended >= ? ORDER BY began, key", int64(since))
	})
	if err != nil {
		return nil, fmt.Errorf("read alerts: %w", err)
	}
	return alerts, nil
}

func (f fleet) SaveAlerts(ctx context.Context, alerts []model.Alert) error {
	texts := make([]string, len(alerts))
	for i := range alerts {
		text, err := json.Marshal(&alerts[i])
		if err != nil {
			return err
		}
		texts[i] = string(text)
	}
	return f.store.insertInOrder(ctx, "alerts",
		columnOf("key", alerts, func(a *model.Alert) string { return a.Key }),
		columnOf("began", alerts, func(a *model.Alert) int64 { return int64(a.Start.At) }),
		columnOf("ended", alerts, func(a *model.Alert) int64 { return int64(a.End.At) }),
		columnOf("version", alerts, func(a *model.Alert) uint64 { return a.Version }),
		column{"alert", texts})
}

func (f fleet) ClaimLease(ctx context.Context, process uint64, wanted bool) error {
	return f.store.insertInOrder(ctx, "notifier_claims", cell("process", process), cell("wanted", wanted))
}

func (f fleet) LeaseClaims(ctx context.Context, within time.Duration) (processes []uint64, err error) {
	err = inOrder(ctx, func(ctx context.Context) error {
		return f.store.conn.QueryRow(ctx, "SELECT groupArray(process) FROM notifier_claims FINAL WHERE wanted AND seen >= now() - ?",
			int64(within/time.Second)).Scan(&processes)
	})
	if err != nil {
		return nil, fmt.Errorf("read who notifies: %w", err)
	}
	return processes, nil
}

func (f fleet) PricedMark(ctx context.Context, month model.Month) (mark int64, err error) {
	if err := f.store.conn.QueryRow(ctx, "SELECT max(version) FROM priced_months WHERE month = ?", string(month)).Scan(&mark); err != nil {
		return 0, fmt.Errorf("read when %s was priced: %w", month, err)
	}
	return mark, nil
}

func (f fleet) ClosingMark(ctx context.Context) (mark int64, err error) {
	if err := f.store.conn.QueryRow(ctx, "SELECT toInt64(count()) FROM statement_votes WHERE step = 'decide'").Scan(&mark); err != nil {
		return 0, fmt.Errorf("count the closings: %w", err)
	}
	return mark, nil
}

func (f fleet) LastHeard(ctx context.Context, period model.Interval) (map[string]model.Micros, error) {
	var (
		cluster string
		second  int64
		heard   = map[string]model.Micros{}
	)
	err := f.store.eachRow(ctx, []any{&cluster, &second}, func() error { heard[cluster] = model.Micros(second) * model.Second; return nil },
		`WITH toInt64(maxIf(start, grain = 'hour')) AS hour, toInt64(maxIf(start, grain = 'minute')) AS minute
		SELECT cluster, if(minute >= hour, minute + 60, hour + 3600) FROM changes WHERE bitAnd(kinds, ?) != 0 AND `+startsIn(period)+" GROUP BY cluster",
		uint64(model.RequestFacts))
	if err != nil {
		return nil, fmt.Errorf("read when the clusters were last heard: %w", err)
	}
	return heard, nil
}

func (f fleet) Streaming(ctx context.Context, clusters []string, minutes int) (streaming []string, err error) {
	err = f.store.conn.QueryRow(ctx, "SELECT groupArray(toString(cluster)) FROM (SELECT cluster FROM arrivals WHERE minute >= now() - 172800 AND "+
		inClusters(clusters)+" GROUP BY cluster HAVING uniqExact(minute) >= ?)", minutes).Scan(&streaming)
	if err != nil {
		return nil, fmt.Errorf("read what has arrived: %w", err)
	}
	return streaming, nil
}
