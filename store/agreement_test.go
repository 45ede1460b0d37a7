package store

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// steppedBox hands control back to the test before each insert and each read.
type steppedBox struct {
	votes *[]vote
	// await returns false if the closer is killed.
	await func(struct{}) bool
}

func (b steppedBox) cast(_ context.Context, v vote) ([]vote, error) {
	if !b.await(struct{}{}) {
		return nil, context.Canceled
	}
	*b.votes = append(*b.votes, v)
	if !b.await(struct{}{}) {
		return nil, context.Canceled
	}
	return slices.Clone(*b.votes), nil
}

func (steppedBox) yield(context.Context, time.Duration) bool { return true }

func TestRivalClosersAgreeUnderAnyInterleaving(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			var votes []vote
			outcomes := map[string]bool{}
			var steps []func() (struct{}, bool)
			for voter := range uint64(4) {
				step, kill := iter.Pull(func(await func(struct{}) bool) {
					if digest, err := agree(context.Background(), steppedBox{&votes, await}, voter, fmt.Sprint("draft ", voter)); err == nil {
						outcomes[digest] = true
					}
				})
				defer kill()
				steps = append(steps, step)
			}
			// A closer that is given no more turns has died. The last one starts afterwards, and runs alone.
			for range rapid.IntRange(0, 20).Draw(t, "turns") {
				step := steps[rapid.IntRange(0, 2).Draw(t, "closer")]
				for range rapid.IntRange(1, 5).Draw(t, "steps") {
					step()
				}
			}
			for running := true; running; {
				_, running = steps[3]()
			}
			for _, v := range votes {
				if v.Step == stepDecide {
					outcomes[v.Digest] = true
				}
			}
			if len(outcomes) != 1 {
				t.Fatalf("outcomes %v from votes %v", outcomes, votes)
			}
		}
	})
}

type laggingBox struct{ steppedBox }

func (laggingBox) cast(context.Context, vote) ([]vote, error) { return nil, nil }

func TestAgreementStopsWhenAReadMissesItsOwnVote(t *testing.T) {
	if _, err := agree(t.Context(), laggingBox{}, 1, "draft"); !errors.Is(err, errVoteUnseen) {
		t.Fatalf("got %v", err)
	}
}
