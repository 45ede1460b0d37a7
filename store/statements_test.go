package store

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/shopspring/decimal"
	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

func sampleStatement(closedAt model.Micros) model.Statement {
	return model.Statement{
		Cluster: "prod", Position: 1, ClosedAt: closedAt, Total: -1234, Forced: []string{"gaps"},
		Basis: model.Basis{
			Month: "2025-03", Period: model.Interval{From: 10, To: 20}, UsageMark: 1 << 63,
			Config: model.Config{Currency: "KWD", Shared: []string{"a*"}},
		},
		Lines: []model.StatementLine{{Kind: model.CorrectionLine, Amends: "2025-02", Line: model.Line{
			LineKey:  model.LineKey{Cluster: "prod", Month: "2025-03", Team: "支付 \"'\\\n", Driver: model.BytesDriver},
			Quantity: decimal.RequireFromString("-1.5"), UnitPrice: decimal.RequireFromString("0.000000000000000000000007"), Cost: -1234,
		}}},
	}
}

func TestOneOfManyRivalStatementsIsStored(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *Store) {
		ctx := t.Context()
		var rivals errgroup.Group
		winners := make(chan model.Statement, 4)
		for i := range cap(winners) {
			rivals.Go(func() error {
				statement := sampleStatement(model.Micros(i + 1))
				won, err := s.PutForward(ctx, &statement)
				if won {
					winners <- statement
				}
				return err
			})
		}
		if err := rivals.Wait(); err != nil || len(winners) != 1 {
			t.Fatalf("%d winners, error %v", len(winners), err)
		}
		want := <-winners
		stored, err := s.Statements(ctx, "prod")
		if err != nil || len(stored) != 1 {
			t.Fatalf("%d statements, error %v", len(stored), err)
		}
		if err := s.LoadLines(ctx, &stored[0]); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, stored[0]); diff != "" {
			t.Error(diff)
		}

		var shown []string
		err = s.conn.QueryRow(ctx, `SELECT groupArray(concatWithSeparator('|', statement_id, team, toString(quantity),
				toString(unit_price), toString(cost), currency, amends, toString(forced))) FROM statements`).Scan(&shown)
		if diff := cmp.Diff([]string{"2025-03-prod|支付 \"'\\\n|-1.5|0.000000000000000000000007|-1.234|KWD|2025-02|true"}, shown); diff != "" {
			t.Error(diff, err)
		}
	})
}

func TestClosedMonthsFollowAmendmentsAndSeals(t *testing.T) {
	s, ctx := openStore(t, testbed.ClickHouse(t)), t.Context()
	statement := sampleStatement(30)
	want := model.ClosedMonth{Cluster: "prod", Month: "2025-03", Period: statement.Period, ClosedAt: 30, Rules: model.Rules{Shared: []string{"a*"}, Proxies: []string{}}}
	expect := func(err error) {
		t.Helper()
		months, readErr := s.ClosedMonths(ctx)
		if diff := cmp.Diff([]model.ClosedMonth{want}, months); diff != "" || err != nil {
			t.Fatal(diff, err, readErr)
		}
	}
	_, err := s.PutForward(ctx, &statement)
	expect(err)
	want.Rules, want.AmendedAt = model.Rules{Shared: []string{}, Proxies: []string{"rancher"}, Callers: []model.CallerName{{Match: "ci-*", Name: "ci"}}}, 40
	expect(s.SaveAmendment(ctx, "prod", model.Amendment{Month: "2025-03", Recorded: 40, Config: model.Config{Proxies: []string{"rancher"}, Callers: want.Rules.Callers}}))
	want.Seal = model.Sealed
	expect(s.Seal(ctx, want, model.Sealed))
	expect(s.Seal(ctx, want, model.Barred))
}

func TestAnAlteredStatementIsRefused(t *testing.T) {
	s, ctx := openStore(t, testbed.ClickHouse(t)), t.Context()
	statement := sampleStatement(1)
	if _, err := s.PutForward(ctx, &statement); err != nil {
		t.Fatal(err)
	}
	err := s.conn.Exec(ctx, "ALTER TABLE statement_drafts UPDATE lines = replace(lines, '-1234', '-1') WHERE true SETTINGS mutations_sync = 1")
	if err != nil {
		t.Fatal(err)
	}
	if err := s.LoadLines(ctx, &statement); err == nil || !strings.Contains(err.Error(), "does not match its digest") {
		t.Fatalf("got %v", err)
	}
}
