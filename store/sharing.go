package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// ofCluster stands in a query for the condition on the cluster. Users' text cannot hold it: see stringLiteral.
const ofCluster = "{of_cluster}"

// sharedQueriesAtOnce leaves connections for other work.
const sharedQueriesAtOnce = 8

// sharing answers with one query the clusters that ask the same thing at the same time. While a query runs, those
// who ask it anew gather for the next, so each still sees all that was stored before it asked.
type sharing struct {
	mutex sync.Mutex
	// gathering has an entry for each query that is running.
	gathering map[string][]*asker
	running   chan struct{}
}

type asker struct {
	cluster string
	into    []any
	visit   func() error
	// answered gets the query's outcome, or errAsksForAll.
	answered chan error
}

var errAsksForAll = errors.New("it is this asker's turn to run the query")

func newSharing() *sharing {
	return &sharing{gathering: map[string][]*asker{}, running: make(chan struct{}, sharedQueriesAtOnce)}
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
	if cluster == "" {
		return s.eachRow(ctx, into, visit, strings.ReplaceAll(query, ofCluster, "true"), args...)
	}
	self := &asker{cluster, into, visit, make(chan error, 1)}
	shared, isShared := ctx.Value(sharingKey{}).(*sharing)
	if !isShared {
		return s.answer(ctx, []*asker{self}, query, args)
	}
	key := fmt.Sprintf("%s%#v", query, args)
	shared.mutex.Lock()
	others, isRunning := shared.gathering[key]
	shared.gathering[key] = append(others, self)
	shared.mutex.Unlock()
	if isRunning {
		if err := <-self.answered; !errors.Is(err, errAsksForAll) {
			return err
		}
	}
	shared.running <- struct{}{}
	shared.mutex.Lock()
	askers := shared.gathering[key]
	shared.gathering[key] = nil
	shared.mutex.Unlock()
	err := s.answer(ctx, askers, query, args)
	<-shared.running
	for _, other := range askers {
		other.answered <- err
	}
	shared.mutex.Lock()
	defer shared.mutex.Unlock()
	if next := shared.gathering[key]; len(next) > 0 {
		next[0].answered <- errAsksForAll
	} else {
		delete(shared.gathering, key)
	}
	return err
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
	// A row is most often for the same asker as the last, and is then scanned only once.
	last := askers[0]
	for err == nil && rows.Next() {
		scanned := last
		err = rows.Scan(scanned.into...)
		for _, last = range byCluster[*scanned.into[0].(*string)] {
			if err == nil && last != scanned {
				err = rows.Scan(last.into...)
			}
			if err == nil {
				err = last.visit()
			}
		}
	}
	return errors.Join(err, rows.Err(), rows.Close())
}
