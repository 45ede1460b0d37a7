package pipeline

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/billing"
)

const (
	// maxChargeLines bounds the memory of one insert of priced months.
	maxChargeLines = 100_000
	// chargesRestFactor keeps background pricing to a fiftieth of the time.
	chargesRestFactor = 50
)

// RefreshCharges brings the `charges` view up to date with usage, statements and the stored configuration.
// It prices only the months for which one of those has changed.
func (p *Pipeline) RefreshCharges(ctx context.Context) error {
	began := model.MicrosOf(p.now())
	config, err := p.store.Config(ctx)
	if err != nil {
		return err
	}
	a, err := p.readAlmanac(ctx, &config, true)
	if err != nil {
		return err
	}
	if err := a.usage.SumDays(ctx, a.zone, began); err != nil {
		return err
	}
	stamps, err := p.store.ChargesStamps(ctx)
	if err != nil {
		return err
	}
	months, stored := a.recorded(), map[clusterMonth]uint64{}
	var pending []model.Charges
	for _, stamp := range stamps {
		key := clusterMonth{stamp.Cluster, stamp.Month}
		if stored[key] = stamp.Inputs; !months[key] && stamp.Inputs != 0 {
			pending = append(pending, model.Charges{ChargesStamp: model.ChargesStamp{Cluster: key.cluster, Month: key.month}, PricedAt: began})
		}
	}
	settings, err := json.Marshal(config)
	if err != nil {
		return err
	}
	lines := 0
	for _, key := range slices.SortedFunc(maps.Keys(months), clusterMonth.compare) {
		inputs := a.inputs(key, settings)
		if stored[key] == inputs {
			continue
		}
		charges, err := p.priceCharges(ctx, a, key)
		if err != nil {
			return err
		}
		charges.ChargesStamp, charges.PricedAt = model.ChargesStamp{Cluster: key.cluster, Month: key.month, Inputs: inputs}, began
		pending, lines = append(pending, charges), lines+len(charges.Lines)
		if lines >= maxChargeLines {
			if err := p.store.ReplaceCharges(ctx, pending); err != nil {
				return err
			}
			pending, lines = nil, 0
		}
	}
	return p.store.ReplaceCharges(ctx, pending)
}

// chargesPace spaces out refreshes in the background, since each one reads all of a running month.
type chargesPace struct{ next time.Time }

func (c *chargesPace) refresh(ctx context.Context, p *Pipeline) error {
	began := p.now()
	if began.Before(c.next) {
		return nil
	}
	err := p.RefreshCharges(ctx)
	c.next = began.Add(max(revisitAfter, chargesRestFactor*p.now().Sub(began)))
	return err
}

func (p *Pipeline) priceCharges(ctx context.Context, a *almanac, key clusterMonth) (model.Charges, error) {
	terms, err := p.terms(ctx, a, key)
	if err != nil {
		return model.Charges{}, err
	}
	return billing.Charges(ctx, a.usage, terms)
}

// inputs is a digest of all that a month's lines depend on. It is never zero.
func (a *almanac) inputs(key clusterMonth, settings []byte) uint64 {
	digest, period := fnv.New64a(), a.period(key)
	if statement := a.closed[key]; statement != nil {
		settings = []byte(statement.Digest)
	} else if a.config.Clusters[key.cluster].Bill.PerHour != nil {
		// A bill by the hour grows with each hour that begins.
		fmt.Fprint(digest, (min(max(a.now, period.From), period.To)-period.From)/model.Hour)
	}
	digest.Write(settings)
	fmt.Fprint(digest, period, a.usage.Digest(key.cluster, period))
	for i, change := range a.labels[key.cluster] {
		// A namespace's first labels also hold for the time before them.
		if change.At < period.To || i == 0 || a.labels[key.cluster][i-1].Namespace != change.Namespace {
			fmt.Fprint(digest, change.Namespace, change.At)
		}
	}
	return digest.Sum64() | 1
}

// FollowsStoredConfig reports whether the configuration in force is the stored one, which the SQL views follow.
func (p *Pipeline) FollowsStoredConfig(ctx context.Context) (bool, error) {
	stored, err := p.store.Config(ctx)
	if err != nil {
		return false, err
	}
	theirs, err := json.Marshal(stored)
	if err != nil {
		return false, err
	}
	ours, err := json.Marshal(p.Config())
	return slices.Equal(ours, theirs), err
}
