package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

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
	return s.readStatements(ctx, cluster, "ORDER BY cluster, position")
}

func (f fleet) LatestStatements(ctx context.Context) ([]model.Statement, error) {
	return f.store.readStatements(ctx, "", `AND (cluster, position) IN (SELECT cluster, max(position) FROM statement_votes WHERE step = 'decide' GROUP BY cluster)
		ORDER BY cluster`)
}

// decided is the condition for the drafts that are statements. A draft may be there twice until its table is merged.
const decided = "(cluster, digest) IN (SELECT cluster, digest FROM statement_votes WHERE step = 'decide')"

func (s *Store) readStatements(ctx context.Context, cluster, selection string) (statements []model.Statement, err error) {
	var stored storedStatement
	err = inOrder(ctx, func(ctx context.Context) error {
		statements = nil
		return s.eachClusterRow(ctx, cluster, []any{new(string), &stored.digest, &stored.header}, func() error {
			statement, err := stored.withoutLines()
			statements = append(statements, statement)
			return err
		}, "SELECT cluster, digest, header FROM statement_drafts PREWHERE "+ofCluster+" AND "+decided+" "+selection+" LIMIT 1 BY digest")
	})
	if err != nil {
		return nil, fmt.Errorf("read statements: %w", err)
	}
	return statements, nil
}

type storedStatement struct{ digest, header, lines string }

func (s storedStatement) withoutLines() (model.Statement, error) {
	header := statementHeader{Statement: &model.Statement{Digest: s.digest}}
	err := json.Unmarshal([]byte(s.header), &header)
	if err == nil && header.Format != statementFormat {
		err = fmt.Errorf("statement %s has format %d, which needs a newer kubetoll", header.ID(), header.Format)
	}
	return *header.Statement, err
}

func (s storedStatement) fill(statement *model.Statement) error {
	if statementDigest(s.header, s.lines) != statement.Digest {
		return fmt.Errorf("statement %s does not match its digest, so it was altered after closing: restore a backup", statement.ID())
	}
	return json.Unmarshal([]byte(s.lines), &statement.Lines)
}

func (s storedStatement) Open() (model.Statement, error) {
	statement, err := s.withoutLines()
	if err == nil {
		err = s.fill(&statement)
	}
	return statement, err
}

func (f fleet) WholeStatements(ctx context.Context, months []model.ClusterMonth) (map[model.ClusterMonth]model.StoredStatement, error) {
	var (
		key        model.ClusterMonth
		stored     storedStatement
		statements = map[model.ClusterMonth]model.StoredStatement{}
	)
	if len(months) == 0 {
		return statements, nil
	}
	clusters := fieldOf(months, func(m *model.ClusterMonth) string { return m.Cluster })
	ids := fieldOf(months, func(m *model.ClusterMonth) string { return string(m.Month) + "-" + m.Cluster })
	err := inOrder(withSettings(ctx, clickhouse.Settings{"max_query_size": maxUsageQueryBytes}), func(ctx context.Context) error {
		return f.store.eachRow(ctx, []any{&key.Cluster, (*string)(&key.Month), &stored.digest, &stored.header, &stored.lines}, func() error {
			statements[key] = stored
			return nil
		}, "SELECT cluster, month, digest, header, lines FROM statement_drafts PREWHERE cluster IN "+stringArray(slices.Compact(clusters))+
			" AND concat(month, '-', cluster) IN "+stringArray(ids)+" AND "+decided)
	})
	if err != nil {
		return nil, fmt.Errorf("read statements: %w", err)
	}
	return statements, nil
}

// LoadLines fills in a closed statement's lines, and checks the whole against its digest.
func (s *Store) LoadLines(ctx context.Context, statement *model.Statement) error {
	var next, found storedStatement
	err := inOrder(ctx, func(ctx context.Context) error {
		return s.eachClusterRow(ctx, statement.Cluster, []any{new(string), &next.digest, &next.header, &next.lines}, func() error {
			if next.digest == statement.Digest {
				found = next
			}
			return nil
		}, "SELECT cluster, digest, header, lines FROM statement_drafts PREWHERE "+ofCluster+" AND month = ?", string(statement.Month))
	})
	if err != nil {
		return fmt.Errorf("read statement %s: %w", statement.ID(), err)
	}
	return found.fill(statement)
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
		votes = nil
		return p.store.eachClusterRow(ctx, p.cluster, []any{new(string), &v.Round, &v.Voter, &v.Step, &v.Digest}, func() error {
			votes = append(votes, v)
			return nil
		}, "SELECT cluster, round, voter, step, digest FROM statement_votes WHERE "+ofCluster+" AND position = ?", p.position)
	})
	return votes, err
}

func (ledgerPlace) yield(ctx context.Context, wait time.Duration) bool { return pause.For(ctx, wait) }
