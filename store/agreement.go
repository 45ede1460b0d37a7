package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"
)

// ClickHouse has no locks and no compare-and-set, so closers agree on each place in a cluster's
// ledger as Disk Paxos does on one disk. That needs only inserts, and reads that see
// every insert completed before them. No clock takes part, and a closer may die at any step.

// The steps of a ballot. The values are stored.
const (
	stepClaim   = "claim"
	stepPropose = "propose"
	stepDecide  = "decide"
)

// vote is one step of one closer's attempt at a place.
type vote struct {
	Round        uint32
	Voter        uint64
	Step, Digest string
}

func compareBallots(a, b vote) int {
	return cmp.Or(cmp.Compare(a.Round, b.Round), cmp.Compare(a.Voter, b.Voter))
}

// ballotBox holds the votes on one place.
type ballotBox interface {
	// cast stores a vote, then reads all of them.
	cast(ctx context.Context, v vote) ([]vote, error)
	// yield waits, so that rivals do not outbid each other for ever. It is false once ctx has ended.
	yield(ctx context.Context, wait time.Duration) bool
}

var errVoteUnseen = errors.New("ClickHouse did not return a row that it had just accepted, so it cannot be relied on to close a month")

// agree returns the digest that holds the place for good: the given one, or a rival's.
func agree(ctx context.Context, box ballotBox, voter uint64, digest string) (string, error) {
	ballot := vote{Round: 1, Voter: voter}
	for waits := rivalry().Waits(); ; {
		ballot.Digest = digest
		votes, leading, err := takeStep(ctx, box, ballot, stepClaim)
		if err == nil && leading {
			// An earlier proposal may have won without its owner having said so yet.
			if earlier, ok := highest(votes, stepPropose); ok {
				ballot.Digest = earlier.Digest
			}
			votes, leading, err = takeStep(ctx, box, ballot, stepPropose)
		}
		if err != nil {
			return "", err
		}
		if decision, ok := highest(votes, stepDecide); ok {
			return decision.Digest, nil
		}
		if leading {
			_, _, err = takeStep(ctx, box, ballot, stepDecide)
			return ballot.Digest, err
		}
		if !box.yield(ctx, waits.NextBackOff()) {
			return "", ctx.Err()
		}
		ballot.Round = slices.MaxFunc(votes, compareBallots).Round + 1
	}
}

// takeStep reports whether the ballot is still the highest once the step is stored.
func takeStep(ctx context.Context, box ballotBox, ballot vote, step string) (votes []vote, leading bool, err error) {
	ballot.Step = step
	if votes, err = box.cast(ctx, ballot); err != nil {
		return nil, false, err
	}
	if !slices.Contains(votes, ballot) {
		return nil, false, errVoteUnseen
	}
	return votes, compareBallots(slices.MaxFunc(votes, compareBallots), ballot) == 0, nil
}

func highest(votes []vote, step string) (best vote, found bool) {
	for _, v := range votes {
		if v.Step == step && (!found || compareBallots(v, best) > 0) {
			best, found = v, true
		}
	}
	return best, found
}
