package intake

import (
	"context"
	"fmt"

	"github.com/kubetoll/kubetoll/ingest/kafka"
	"github.com/kubetoll/kubetoll/ingest/record"
	"github.com/kubetoll/kubetoll/ingest/worker"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Replay reads rejects again, takes those that it could store off the list, and counts them.
// cluster is that of another program's records. topic may be nil.
func (d Destination) Replay(ctx context.Context, rejects []model.StoredReject, cluster string, topic *kafka.Topic, topicName string, observer Observer) (int, error) {
	if topic != nil {
		if err := topic.Ping(ctx); err != nil {
			return 0, err
		}
	}
	failures, err := worker.Replay(ctx, worker.Options{Store: d, Cluster: cluster, Log: d.log}, rejects,
		func(ctx context.Context, at model.Offsets) (record.Record, error) {
			if topic == nil || at.Topic != topicName {
				return record.Record{}, fmt.Errorf("give --kafka and --topic %s to fetch it", at.Topic)
			}
			return topic.Read(ctx, at.Partition, at.From)
		})
	if err != nil {
		return 0, err
	}
	var replayed []model.StoredReject
	for i, failure := range failures {
		if failure == nil {
			replayed = append(replayed, rejects[i])
		} else if i-len(replayed) < maxShownRejects {
			observer.Warnf("%s: %v", rejects[i].Place, failure)
		}
	}
	return len(replayed), d.Writer.store.ClearRejects(ctx, replayed)
}
