package metrics

import (
	"github.com/kubetoll/kubetoll/internal/model"
)

// lookAround is how far a scrape's neighbours in time may be from it.
const lookAround = 2 * model.Minute

// sequence settles what one recorded scrape cannot show alone: whether it was cut off between two
// lines, when its process started, and how many replicas were running. It holds a few minutes of scrapes.
type sequence struct {
	emit func(model.Scrape) error
	warn func(model.Reject)

	waiting   []placedScrape
	instances map[instanceKey]*instanceState
	cpu       cpuCounters
}

type placedScrape struct {
	place string
	model.Scrape
}

type instanceKey struct {
	component model.Component
	name      string
}

type instanceState struct {
	// reportsStart is set once any scrape has shown process_start_time_seconds.
	reportsStart            bool
	inferredStart, lastSeen model.Micros
	requests                float64
}

func newSequence(emit func(model.Scrape) error, warn func(model.Reject)) *sequence {
	return &sequence{emit: emit, warn: warn, instances: map[instanceKey]*instanceState{}}
}

// add takes scrapes in order of time.
func (q *sequence) add(place string, scrape model.Scrape) error {
	key := instanceKey{scrape.Component, scrape.Instance}
	if q.instances[key] == nil {
		q.instances[key] = &instanceState{}
	}
	if scrape.ProcessStart != 0 {
		q.instances[key].reportsStart = true
	}
	err := q.release(scrape.At - lookAround)
	q.instances[key].lastSeen = scrape.At
	q.waiting = append(q.waiting, placedScrape{place, scrape})
	return err
}

func (q *sequence) finish() error { return q.release(model.LatestTime) }

func (q *sequence) release(before model.Micros) error {
	for len(q.waiting) > 0 && q.waiting[0].At < before {
		next := q.waiting[0]
		q.waiting = q.waiting[1:]
		state := q.instances[instanceKey{next.Component, next.Instance}]
		if next.ProcessStart == 0 && state.reportsStart {
			// The series come in alphabetical order, so this one follows all that calibration needs.
			q.warn(model.Reject{Place: next.place, Reason: errCutOff.Error() + " before process_start_time_seconds; it is left out"})
			continue
		}
		if next.ProcessStart == 0 {
			next.ProcessStart = state.inferStart(&next.Scrape)
		}
		q.countReplicas(&next.Scrape)
		if warning, found := q.cpu.check(next.place, &next.Scrape); found {
			q.warn(warning)
		}
		if err := q.emit(next.Scrape); err != nil {
			return err
		}
	}
	return nil
}

// inferStart stands in for a start time that was filtered out. It changes whenever the counters fall.
// It lies a day back, so that no reader takes the counters to have started within the recording.
func (s *instanceState) inferStart(scrape *model.Scrape) model.Micros {
	requests, _ := scrape.Total(model.APIRequests)
	for _, cell := range scrape.Cells {
		requests += float64(cell.Responses)
	}
	if s.inferredStart == 0 || requests < s.requests {
		s.inferredStart = scrape.At - model.Day
	}
	s.requests = requests
	return s.inferredStart
}

// countReplicas counts the instances seen around a scrape.
func (q *sequence) countReplicas(scrape *model.Scrape) {
	for key, state := range q.instances {
		if key.component == scrape.Component && state.lastSeen >= scrape.At-lookAround {
			scrape.Replicas++
		}
	}
}
