package finance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/closing"
	"github.com/kubetoll/kubetoll/store"
)

// CloseRequest asks for a month's statements.
type CloseRequest struct {
	Month model.Month
	// Cluster may name one cluster. Otherwise it is all that have requests or a bill.
	Cluster string
	// Amend names closed months to put under today's configuration first.
	Amend []model.Month
	// Backlog describes undrained queues that the store does not know of.
	Backlog []string
	// Force overrides objections. DryRun records nothing, and lists the objections as Forced.
	Force, DryRun bool
}

// Closing is the outcome of a CloseRequest.
type Closing struct {
	model.Chargeback
	// Before names the clusters whose statement another close had made.
	Before []string
	// Notes are about the amendments, and what failed once the statements were safe.
	Notes []string
}

// Refusal is why a month was not closed. Nothing was recorded.
type Refusal struct {
	Month   model.Month
	Reasons []string
	// Forcible is set if CloseRequest.Force would override every reason.
	Forcible bool
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("%s was not closed:\n  %s", r.Month, strings.Join(r.Reasons, "\n  "))
}

// Close freezes a month's statement for each cluster that has none. It checks all clusters before it closes any.
// If it then fails for some, it returns the others' statements with the error.
func (s *Service) Close(ctx context.Context, request CloseRequest) (result Closing, err error) {
	// Usage that lagged behind its mark would never be corrected.
	ctx = store.Latest(ctx)
	c := closer{Service: s, CloseRequest: request, config: s.config()}
	all, err := c.admit(ctx)
	if err != nil {
		return result, err
	}
	if err := c.refuseUnpriced(all...); err != nil {
		return result, err
	}
	if err := c.settle(ctx, all...); err != nil {
		return result, err
	}
	amendments, notes, err := s.planAmendments(ctx, all, request.Amend, c.config, request.DryRun)
	if err != nil {
		return result, err
	}
	drafts, err := c.draftAll(ctx, all)
	if err != nil {
		return result, err
	}
	if len(amendments) > 0 {
		if err := s.applyAmendments(ctx, amendments, request.DryRun); err != nil {
			return result, err
		}
		if drafts, err = c.draftAll(ctx, all); err != nil {
			return result, err
		}
	}
	result = Closing{Chargeback: model.Chargeback{Month: request.Month}, Notes: notes}
	own := make([]bool, len(all))
	failures := s.together(ctx, len(all), nil, func(ctx context.Context, i int) (err error) {
		if own[i] = drafts[i] != nil; !own[i] || !request.DryRun {
			drafts[i], own[i], err = c.commit(ctx, all[i].Books, drafts[i])
		}
		return err
	})
	for i, b := range all {
		if failures[i] != nil {
			failures[i] = fmt.Errorf("close %s of cluster %s: %w", request.Month, b.Cluster, failures[i])
		} else if result.Statements = append(result.Statements, *drafts[i]); !own[i] {
			result.Before = append(result.Before, b.Cluster)
		}
	}
	if !request.DryRun && len(result.Statements) > 0 {
		if err := s.reports.RefreshCharges(ctx); err != nil {
			result.Notes = append(result.Notes, fmt.Sprintf("The month is closed, but the `charges` view is behind until `kubetoll recompute` succeeds: %v", err))
		}
	}
	return result, errors.Join(failures...)
}

// closer carries out one CloseRequest under one configuration.
type closer struct {
	*Service
	CloseRequest
	config *model.Config
}

// admit returns the clusters that are billed in the month, unless it cannot be closed for any.
func (c *closer) admit(ctx context.Context) ([]billed, error) {
	zone, err := c.config.Location()
	if err != nil {
		return nil, err
	}
	period := c.Month.Interval(zone)
	if model.MicrosOf(c.now()) < period.To {
		return nil, &Refusal{Month: c.Month, Reasons: []string{"it does not end until " + period.To.Time().In(zone).Format("2006-01-02 15:04 MST")}}
	}
	if err := c.store.CheckRestored(ctx); err != nil {
		return nil, err
	}
	if err := c.store.CatchUp(ctx); err != nil {
		return nil, err
	}
	// The queues are asked first: what they have delivered by now is then in the settled usage.
	undrained, err := c.undrained(ctx, period)
	if err != nil {
		return nil, err
	}
	c.Backlog = append(undrained, c.Backlog...)
	return c.billedIn(ctx, c.Month, c.Cluster, c.config)
}

func (c *closer) refuseUnpriced(all ...billed) error {
	var reasons []string
	for _, b := range all {
		if b.Find(c.Month) == nil && !closing.Priced(c.config.Cluster(b.Cluster), c.Month) {
			reasons = append(reasons, fmt.Sprintf("cluster %[1]s has no bill: set clusters.%[1]s.bill or rates in the configuration, or run `kubetoll bills import`", b.Cluster))
		}
	}
	if len(reasons) == 0 {
		return nil
	}
	return &Refusal{Month: c.Month, Reasons: reasons}
}

// settle brings up to date the usage of the clusters whose month is open.
func (c *closer) settle(ctx context.Context, all ...billed) error {
	var open []string
	for _, b := range all {
		if b.Find(c.Month) == nil {
			open = append(open, b.Cluster)
		}
	}
	if len(open) == 0 {
		return nil
	}
	return c.usage.Settle(ctx, open...)
}

// draftAll returns each cluster's draft, or nil where it is closed, unless there are objections.
func (c *closer) draftAll(ctx context.Context, all []billed) ([]*model.Statement, error) {
	drafts := make([]*model.Statement, len(all))
	failures := c.together(ctx, len(all), c.progress, func(ctx context.Context, i int) (err error) {
		if all[i].Find(c.Month) == nil {
			drafts[i], err = c.draft(ctx, all[i].Books)
		}
		return err
	})
	return drafts, cmp.Or(cmp.Or(failures...), c.refusal(drafts...))
}

func (c *closer) draft(ctx context.Context, books *closing.Books) (*model.Statement, error) {
	statement, gaps, err := c.draftMonth(ctx, books, c.Month, c.config)
	if err != nil {
		return nil, err
	}
	statement.Forced = closing.Objections(statement, gaps, c.Backlog)
	return statement, c.addPending(ctx, books, statement)
}

func (c *closer) refusal(drafts ...*model.Statement) error {
	var reasons []string
	for _, draft := range slices.DeleteFunc(slices.Clone(drafts), func(draft *model.Statement) bool { return draft == nil }) {
		for _, objection := range draft.Forced {
			reasons = append(reasons, "cluster "+draft.Cluster+": "+objection)
		}
	}
	if len(reasons) == 0 || c.Force || c.DryRun {
		return nil
	}
	return &Refusal{Month: c.Month, Reasons: reasons, Forcible: true}
}

// commit returns the month's closed statement, and whether this call made it. A rival that takes the
// draft's position may have booked the same corrections, so the draft is then drawn up again.
func (c *closer) commit(ctx context.Context, books *closing.Books, draft *model.Statement) (_ *model.Statement, own bool, err error) {
	for {
		if closed := books.Find(c.Month); closed != nil {
			return closed, false, c.store.LoadLines(ctx, closed)
		}
		if draft == nil {
			if draft, err = c.draft(ctx, books); err != nil {
				return nil, false, err
			}
			if err := c.refusal(draft); err != nil {
				return nil, false, err
			}
		}
		draft.ClosedAt = model.MicrosOf(c.now())
		won, voteErr := c.store.PutForward(ctx, draft)
		if won && voteErr == nil {
			return draft, true, nil
		}
		if books, err = c.readBooks(ctx, books.Cluster); err != nil {
			return nil, false, fmt.Errorf("it is not known whether the statement was recorded; close again to see: %w", cmp.Or(voteErr, err))
		}
		// The deciding vote may have been stored although its answer was lost.
		if closed := books.Find(c.Month); closed != nil && voteErr != nil && closed.Digest == draft.Digest {
			return draft, true, nil
		} else if closed == nil && voteErr != nil {
			return nil, false, voteErr
		}
		if next, _ := books.NextPosition(); next <= draft.Position {
			return nil, false, fmt.Errorf("statement %d of cluster %s is decided but missing from statement_drafts: restore a backup", draft.Position, books.Cluster)
		}
		draft = nil
	}
}
