package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/pause"
	"github.com/kubetoll/kubetoll/internal/model"
)

const statementFormat = 1

// statementHeader is the stored form of all but a statement's lines. The views read the currency from it.
type statementHeader struct {
	Format   int    `json:"format"`
	Currency string `json:"currency"`
	Decimals int32  `json:"decimals"`
	*model.Statement
}

// Statements returns a cluster's closed statements in the order of closing, without their lines.
// With no cluster, it returns those of every cluster.
func (s *Store) Statements(ctx context.Context, cluster string) ([]model.Statement, error) {
	var (
		header, digest string
		statements     []model.Statement
	)
	err := inOrder(ctx, func(ctx context.Context) error {
		statements = nil
		return s.eachRow(ctx, []any{&header, &digest}, func() error {
			stored := statementHeader{Statement: &model.Statement{Digest: digest}}
			if err := json.Unmarshal([]byte(header), &stored); err != nil {
				return err
			}
			if stored.Format != statementFormat {
				return fmt.Errorf("statement %s has format %d, which needs a newer kubetoll", stored.ID(), stored.Format)
			}
			statements = append(statements, *stored.Statement)
			return nil
		}, "SELECT header, digest FROM closed_statements WHERE ? IN ('', cluster) ORDER BY cluster, position", cluster)
	})
	if err != nil {
		return nil, fmt.Errorf("read statements: %w", err)
	}
	return statements, nil
}

// LoadLines fills in a closed statement's lines, and checks the whole against its digest.
func (s *Store) LoadLines(ctx context.Context, statement *model.Statement) error {
	var header, lines string
	err := inOrder(ctx, func(ctx context.Context) error {
		return s.conn.QueryRow(ctx, "SELECT header, lines FROM statement_drafts WHERE cluster = ? AND digest = ? LIMIT 1",
			statement.Cluster, statement.Digest).Scan(&header, &lines)
	})
	if err != nil {
		return fmt.Errorf("read statement %s: %w", statement.ID(), err)
	}
	if statementDigest(header, lines) != statement.Digest {
		return fmt.Errorf("statement %s does not match its digest, so it was altered after closing: restore a backup", statement.ID())
	}
	return json.Unmarshal([]byte(lines), &statement.Lines)
}

// PutForward offers a statement for its position in the cluster's ledger, and sets its digest. When it
// returns, that position is filled for good: by this statement if won, and otherwise by a rival's.
func (s *Store) PutForward(ctx context.Context, statement *model.Statement) (won bool, err error) {
	currency := statement.Config.Currency
	header, err := json.Marshal(statementHeader{statementFormat, currency.Code(), currency.Decimals(), statement})
	if err != nil {
		return false, err
	}
	lines, err := json.Marshal(statement.Lines)
	if err != nil {
		return false, err
	}
	statement.Digest = statementDigest(string(header), string(lines))
	err = s.insertInOrder(ctx, "statement_drafts",
		cell("cluster", statement.Cluster), cell("digest", statement.Digest), cell("header", string(header)), cell("lines", string(lines)))
	if err != nil {
		return false, err
	}
	winner, err := agree(ctx, ledgerPlace{s, statement.Cluster, statement.Position}, rand.Uint64(), statement.Digest)
	if err != nil {
		return false, fmt.Errorf("record statement %s: %w", statement.ID(), err)
	}
	return winner == statement.Digest, nil
}

func statementDigest(header, lines string) string {
	sum := sha256.Sum256([]byte(header + "\n" + lines))
	return hex.EncodeToString(sum[:])
}

// ledgerPlace is the ballot box of one position in one cluster's ledger.
type ledgerPlace struct {
	store    *Store
	cluster  string
	position uint32
}

func (p ledgerPlace) cast(ctx context.Context, v vote) (votes []vote, err error) {
	err = p.store.insertInOrder(ctx, "statement_votes", cell("cluster", p.cluster), cell("position", p.position),
		cell("round", v.Round), cell("voter", v.Voter), cell("step", v.Step), cell("digest", v.Digest))
	if err != nil {
		return nil, err
	}
	err = inOrder(ctx, func(ctx context.Context) error {
		return p.store.conn.Select(ctx, &votes,
			"SELECT round, voter, step, digest FROM statement_votes WHERE cluster = ? AND position = ?", p.cluster, p.position)
	})
	return votes, err
}

func (ledgerPlace) yield(ctx context.Context, wait time.Duration) bool { return pause.For(ctx, wait) }
