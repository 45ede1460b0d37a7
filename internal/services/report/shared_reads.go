package report

import (
	"encoding/json"
	"slices"
	"sync"
	"time"
)

const (
	// A read can serve only those who were waiting when it began, so few are of use, and not for long.
	mostReads   = 4
	readKeptFor = 30 * time.Second
)

// sharedReads lets questions that waited together share what one of them has read. None gets what was read before it was asked.
type sharedReads[Value any] struct {
	mutex sync.Mutex
	kept  []*sharedRead[Value]
}

type sharedRead[Value any] struct {
	key string
	// The mutex is held while the value is read or used. began is zero until there is one.
	mutex sync.Mutex
	began time.Time
	value Value
}

// use passes on the subject's value, which it reads unless another has since askedAt. With a zero askedAt nothing is shared.
func (r *sharedReads[Value]) use(subject any, askedAt time.Time, read func() (Value, error), use func(Value) error) error {
	own := &sharedRead[Value]{}
	if !askedAt.IsZero() {
		key, err := json.Marshal(subject)
		if err != nil {
			return err
		}
		own = r.of(string(key))
	}
	own.mutex.Lock()
	defer own.mutex.Unlock()
	if !own.began.After(askedAt) {
		began := time.Now()
		value, err := read()
		if err != nil {
			return err
		}
		own.began, own.value = began, value
	}
	return use(own.value)
}

func (r *sharedReads[Value]) of(key string) *sharedRead[Value] {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if at := slices.IndexFunc(r.kept, func(kept *sharedRead[Value]) bool { return kept.key == key }); at >= 0 {
		return r.kept[at]
	}
	added := &sharedRead[Value]{key: key}
	if r.kept = append(r.kept, added); len(r.kept) > mostReads {
		r.kept = slices.Delete(r.kept, 0, 1)
	}
	time.AfterFunc(readKeptFor, func() { r.forget(key) })
	return added
}

func (r *sharedReads[Value]) forget(key string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.kept = slices.DeleteFunc(r.kept, func(kept *sharedRead[Value]) bool { return kept.key == key })
}
