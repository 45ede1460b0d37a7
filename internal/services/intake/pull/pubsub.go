package pull

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/ground/cloud"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	pullsAtOnce     = 4
	messagesPerPull = 1000
	// Pub/Sub may answer with no message while it holds some, and gives them in no order.
	quietPulls = 2
	// Messages are gathered for so long, and may be held for longer than the subscription's own deadline of as little as 10 s.
	gatherFor, holdSeconds = time.Second, 60
	// A request may be 512 KB long, and an ID some 200 bytes.
	acksPerCall = 2000
)

// pubSub needs no checkpoint: the subscription gives again what is not acknowledged.
type pubSub struct {
	*job
	gatherer *gatherer
	api      *cloud.GoogleAPI
}

type delivery struct {
	AckID   string
	Message struct {
		Data        []byte
		MessageID   string
		PublishTime time.Time
	}
}

type ackRequest struct {
	AckIDs   []string `json:"ackIds"`
	Deadline int      `json:"ackDeadlineSeconds,omitempty"`
}

func openPubSub(j *job) reader {
	return &pubSub{j, newGatherer(j), cloud.Google("pubsub.googleapis.com", j.Getenv("PUBSUB_EMULATOR_HOST"))}
}

func (p *pubSub) close() {}

func (p *pubSub) call(ctx context.Context, method string, question, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return cloud.Explain(p.api.Call(ctx, "/v1/"+p.source.PubSub+":"+method, question, answer), "roles/pubsub.subscriber")
}

func (p *pubSub) read(ctx context.Context, now model.Micros) (pass, error) {
	group, ctx := errgroup.WithContext(ctx)
	gathered := make(chan []string, 8*pullsAtOnce)
	group.Go(func() error {
		defer close(gathered)
		pulls, ctx := errgroup.WithContext(ctx)
		for range pullsAtOnce {
			pulls.Go(func() error { return p.pullUpTo(ctx, now.Time(), gathered) })
		}
		return pulls.Wait()
	})
	group.Go(func() error { return p.acknowledge(ctx, gathered) })
	return pass{lateness: model.Hour, rest: restOfStream}, group.Wait()
}

// pullUpTo gathers messages, and passes on their IDs, until it gets no more that were published before a time.
func (p *pubSub) pullUpTo(ctx context.Context, now time.Time, gathered chan<- []string) error {
	for quiet := 0; quiet < quietPulls; {
		var answer struct{ ReceivedMessages []delivery }
		if err := p.call(ctx, "pull", map[string]int{"maxMessages": messagesPerPull}, &answer); err != nil {
			return err
		}
		if quiet++; len(answer.ReceivedMessages) == 0 {
			continue
		}
		var ids []string
		for _, d := range answer.ReceivedMessages {
			if ids = append(ids, d.AckID); d.Message.PublishTime.Before(now) {
				quiet = 0
			}
		}
		if err := p.call(ctx, "modifyAckDeadline", ackRequest{ids, holdSeconds}, nil); err != nil {
			return err
		}
		for _, d := range answer.ReceivedMessages {
			if err := p.gatherer.add(ctx, message{place: p.source.PubSub + ", message " + d.Message.MessageID, content: d.Message.Data}); err != nil {
				return err
			}
		}
		select {
		case gathered <- ids:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// acknowledge stores what has been gathered, and only then tells Pub/Sub.
func (p *pubSub) acknowledge(ctx context.Context, gathered <-chan []string) error {
	due := time.NewTicker(gatherFor)
	defer due.Stop()
	var ids []string
	for open := true; open; {
		var more []string
		select {
		case more, open = <-gathered:
			if ids = append(ids, more...); open {
				continue
			}
		case <-due.C:
		}
		if err := p.gatherer.flush(ctx); err != nil {
			return err
		}
		var calls errgroup.Group
		calls.SetLimit(pullsAtOnce)
		for some := range slices.Chunk(ids, acksPerCall) {
			calls.Go(func() error { return p.call(ctx, "acknowledge", ackRequest{AckIDs: some}, nil) })
		}
		if err := calls.Wait(); err != nil {
			return err
		}
		ids = nil
	}
	return nil
}
