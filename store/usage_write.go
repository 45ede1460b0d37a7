package store

import (
	"cmp"
	"context"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/kubetoll/kubetoll/internal/model"
)

// usageChunk is the rows of one insert into usage, and their sums for payer_usage.
type usageChunk struct {
	usage                                    payerColumns
	component, user, client, verb, resource  dictionary
	targetNamespace, cause, evidence, caller dictionary

	payers                                        payerColumns
	measuredBytes, calibratedBytes, calibratedCPU proto.ColInt64
	hasReads                                      proto.ColBool
	// places holds the payers' rows of the run that is being added.
	places map[payerKey]int
}

type payerKey struct {
	quarter                    model.Micros
	namespace, subject, groups model.Text
}

// payerColumns are the columns that usage and payer_usage share.
type payerColumns struct {
	cluster, namespace, subject, groups dictionary
	quarter                             proto.ColDateTime
	run                                 proto.ColUInt64
	live                                proto.ColBool
	// quantities is by driver.
	quantities [model.DriverCount]proto.ColInt64
}

func (c *payerColumns) columns() []column {
	columns := []column{
		{"cluster", &c.cluster}, {"quarter", &c.quarter}, {"run", &c.run}, {"live", &c.live},
		{"namespace", &c.namespace}, {"subject", &c.subject}, {"groups", &c.groups},
	}
	for d, spec := range model.DriverTable() {
		columns = append(columns, column{spec.Column, &c.quantities[d]})
	}
	return columns
}

// usageSource is a run whose rows are being added, with the numbers of some texts in them.
type usageSource struct {
	*model.Run
	texts                                              *model.Texts
	cluster, get, list, unlogged, measured, calibrated model.Text
}

func newUsageSource(cluster string, run *model.Run, t *model.Texts) *usageSource {
	return &usageSource{
		run, t, t.Of(cluster), t.Of("get"), t.Of("list"), t.Of(model.Unlogged), t.Of(string(model.Measured)), t.Of(string(model.Calibrated)),
	}
}

func (c *payerColumns) add(from *usageSource, row *model.UsageRow) {
	c.cluster.append(from.texts, from.cluster)
	c.namespace.append(from.texts, row.Namespace)
	c.subject.append(from.texts, row.Subject)
	c.groups.append(from.texts, row.Groups)
	c.quarter.AppendRaw(proto.DateTime(row.Quarter / model.Second))
	c.run, c.live = append(c.run, uint64(from.ID)), append(c.live, from.Live)
	for d, quantity := range row.Amounts() {
		c.quantities[d] = append(c.quantities[d], quantity)
	}
}

func (c *usageChunk) rows() int { return len(c.usage.run) }

func (c *usageChunk) add(from *usageSource, row *model.UsageRow) {
	c.usage.add(from, row)
	c.component.append(from.texts, row.Component)
	c.user.append(from.texts, row.User)
	c.caller.append(from.texts, cmp.Or(row.Caller, row.User))
	c.client.append(from.texts, row.Client)
	c.verb.append(from.texts, row.Verb)
	c.resource.append(from.texts, row.Resource)
	c.targetNamespace.append(from.texts, row.TargetNamespace)
	c.cause.append(from.texts, row.Cause)
	c.evidence.append(from.texts, row.Evidence)
	c.addToPayer(from, row)
}

func (c *usageChunk) addToPayer(from *usageSource, row *model.UsageRow) {
	key := payerKey{row.Quarter, row.Namespace, row.Subject, row.Groups}
	place, known := c.places[key]
	if known {
		for d, quantity := range row.Amounts() {
			c.payers.quantities[d][place] += quantity
		}
	} else {
		place = len(c.hasReads)
		c.places[key] = place
		c.payers.add(from, row)
		c.measuredBytes, c.calibratedBytes = append(c.measuredBytes, 0), append(c.calibratedBytes, 0)
		c.calibratedCPU, c.hasReads = append(c.calibratedCPU, 0), append(c.hasReads, false)
	}
	switch row.Evidence {
	case from.measured:
		c.measuredBytes[place] += row.Bytes
	case from.calibrated:
		c.calibratedBytes[place] += row.Bytes
		c.calibratedCPU[place] += row.CPUMicros
	}
	c.hasReads[place] = c.hasReads[place] || (row.Verb == from.get || row.Verb == from.list) && row.User != from.unlogged
}

// insertUsage also empties the chunk.
func (s *Store) insertUsage(ctx context.Context, c *usageChunk) error {
	payers := append(c.payers.columns(), []column{
		{"measured_bytes", &c.measuredBytes}, {"calibrated_bytes", &c.calibratedBytes},
		{"calibrated_cpu_micros", &c.calibratedCPU}, {"has_reads", &c.hasReads},
	}...)
	usage := append(c.usage.columns(), []column{
		{"component", &c.component}, {"user", &c.user}, {"client", &c.client}, {"verb", &c.verb}, {"resource", &c.resource},
		{"target_namespace", &c.targetNamespace}, {"cause", &c.cause}, {"evidence", &c.evidence}, {"caller", &c.caller},
	}...)
	// Payers go first: DropReplacedRuns looks there for what a crash left behind.
	if err := s.insertBulk(ctx, "payer_usage", payers); err != nil {
		return err
	}
	if err := s.insertBulk(ctx, "usage", usage); err != nil {
		return err
	}
	resetColumns(append(payers, usage...))
	clear(c.places)
	return nil
}
