package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/ground/gather"
)

// ofCluster stands in a query for the condition on the cluster. Users' text cannot hold it: see stringLiteral.
const ofCluster = "{of_cluster}"

// sharedQueriesAtOnce leaves connections for other work.
const sharedQueriesAtOnce = 8

// sharing serves with one query, or one insert, the clusters that ask for the same thing at the same time.
type sharing struct {
	reads   *gather.Group[*asker]
	inserts *gather.Group[[]column]
}

type asker struct {
	cluster string
	into    []any
	visit   func() error
}

func newSharing() *sharing {
	return &sharing{gather.NewGroup[*asker](sharedQueriesAtOnce), gather.NewGroup[[]column](sharedQueriesAtOnce)}
}

type sharingKey struct{}

// within gives a context a sharing, unless it has one. Those who share must end together, since one's context serves all.
func (s *sharing) within(ctx context.Context) context.Context {
	if ctx.Value(sharingKey{}) != nil {
		return ctx
	}
	return context.WithValue(ctx, sharingKey{}, s)
}

func (f fleet) Sharing(ctx context.Context) context.Context { return newSharing().within(ctx) }

// eachClusterRow is eachRow for a query that holds ofCluster, and whose first column is the cluster. No cluster stands for all.
func (s *Store) eachClusterRow(ctx context.Context, cluster string, into []any, visit func() error, query string, args ...any) error {
	return s.ask(ctx, &asker{cluster, into, visit}, query, func() (string, error) { return query, nil }, args)
}

// ask has the query written out once for all who give the same key and arguments.
func (s *Store) ask(ctx context.Context, self *asker, key string, write func() (string, error), args []any) error {
	answer := func(askers []*asker) error {
		query, err := write()
		switch {
		case err != nil:
			return err
		case self.cluster == "":
			return s.eachRow(ctx, self.into, self.visit, strings.ReplaceAll(query, ofCluster, "true"), args...)
		}
		return s.answer(ctx, askers, query, args)
	}
	shared, isShared := ctx.Value(sharingKey{}).(*sharing)
	if !isShared || self.cluster == "" {
		return answer([]*asker{self})
	}
	return shared.reads.Do(fmt.Sprintf("%s%#v", key, args), self, answer)
}

// shareInsert is for tables that take the same row twice without harm, and whose inserts all have the same columns.
func shareInsert(ctx context.Context, table string, columns []column, insert func([]column) error) error {
	shared, isShared := ctx.Value(sharingKey{}).(*sharing)
	if !isShared {
		return insert(columns)
	}
	alone := false
	err := shared.inserts.Do(table, columns, func(all [][]column) error {
		alone = len(all) == 1
		return insert(joinColumns(all))
	})
	if err == nil || alone {
		return err
	}
	// Another cluster's rows may have been at fault.
	return insert(columns)
}

func joinColumns(all [][]column) []column {
	joined := slices.Clone(all[0])
	for i := range joined {
		values := reflect.Zero(reflect.TypeOf(joined[i].values))
		for _, columns := range all {
			values = reflect.AppendSlice(values, reflect.ValueOf(columns[i].values))
		}
		joined[i].values = values.Interface()
	}
	return joined
}

func (s *Store) answer(ctx context.Context, askers []*asker, query string, args []any) error {
	byCluster := map[string][]*asker{}
	for _, a := range askers {
		byCluster[a.cluster] = append(byCluster[a.cluster], a)
	}
	rows, err := s.conn.Query(ctx, strings.ReplaceAll(query, ofCluster, "cluster IN "+stringArray(slices.Sorted(maps.Keys(byCluster)))), args...)
	if err != nil {
		return err
	}
	// An asker's destinations must see only its own rows, since it may keep what was scanned last.
	row := make([]any, len(askers[0].into))
	for i, destination := range askers[0].into {
		row[i] = reflect.New(reflect.TypeOf(destination).Elem()).Interface()
	}
	for err == nil && rows.Next() {
		err = rows.Scan(row...)
		for _, a := range byCluster[*row[0].(*string)] {
			if err == nil {
				err = a.take(row)
			}
		}
	}
	return errors.Join(err, rows.Err(), rows.Close())
}

func (a *asker) take(row []any) error {
	for i, destination := range a.into {
		reflect.ValueOf(destination).Elem().Set(reflect.ValueOf(row[i]).Elem())
	}
	return a.visit()
}
