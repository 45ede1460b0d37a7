package pull

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/bucket"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/intake"
)

const (
	noteEvery = 30 * model.Second
	// Tallies start again after this long, so that a log type that is turned off later is missed.
	talliesLast = model.Day
	// streamRest is the most that a subscription or a topic is left alone.
	streamRest = 2 * time.Second
)

// reader reads one kind of source.
type reader interface {
	// read stores all that the source showed at the time now, and that is not stored yet.
	read(ctx context.Context, now model.Micros) (pass, error)
	close()
}

// pass is what a reader has to say of a call that succeeded.
type pass struct {
	// lateness is how long after its request an entry may still appear.
	lateness model.Micros
	// rest is given the usual time between two polls, and returns this source's. It may be nil.
	rest    func(usual time.Duration) time.Duration
	warning string
}

func restOfStream(usual time.Duration) time.Duration { return min(usual, streamRest) }

// job is the reading of one source.
type job struct {
	*Service
	source model.Source
	// shelf is where the checkpoints are. Another `since` starts afresh.
	shelf    string
	since    model.Micros
	progress func(bytes int)
	// thorough looks for every latecomer now, and not in its own time.
	thorough bool

	// reader is nil until it is needed, and after a failure.
	reader      reader
	router      *intake.Router
	routerSince model.Micros
	status      model.SourceStatus
	// refusals are by month, and outlast the reader.
	refusals map[string]refusal
}

func (s *Service) newJob(source model.Source, progress func(int)) *job {
	j := &job{Service: s, source: source, shelf: source.Name(), progress: progress, refusals: map[string]refusal{}}
	if zone, err := s.Config().Location(); err == nil && source.Since != "" {
		j.shelf, j.since = j.shelf+" since "+string(source.Since), source.Since.Start(zone)
	}
	return j
}

func (j *job) open(ctx context.Context) (reader, error) {
	switch source := j.source; {
	case source.CloudWatch != nil:
		return openCloudWatch(ctx, j)
	case source.Kafka != nil:
		return openKafka(j)
	case source.PubSub != "":
		return openPubSub(j), nil
	}
	objects, err := bucket.Open(ctx, j.source.Bucket, bucket.Options{Role: j.source.Role, Getenv: j.Getenv})
	if err != nil {
		return nil, err
	}
	return &bucketReader{job: j, bucket: objects}, nil
}

func (j *job) close() {
	if j.reader != nil {
		j.reader.close()
		j.reader = nil
	}
}

// poll reads the source up to now, and notes how that went.
func (j *job) poll(ctx context.Context) (done pass, err error) {
	now := model.MicrosOf(j.Now())
	if j.router == nil || now > j.routerSince+talliesLast {
		j.router, j.routerSince = j.Writer.Router(intake.Route{Otherwise: j.source.Cluster, Since: j.since}), now
	}
	if j.status.At == 0 {
		if err := j.resume(ctx, now); err != nil {
			return done, err
		}
	}
	if j.reader == nil {
		j.reader, err = j.open(ctx)
	}
	if err == nil {
		done, err = j.reader.read(ctx, now)
	}
	if ctx.Err() != nil {
		return done, ctx.Err()
	}
	if errors.As(err, new(intake.UnnamedError)) {
		err = errors.New("some entries name no cluster, and several are configured: give the source a `cluster`")
	}
	next := j.status
	if err != nil {
		// The next attempt reads the credentials anew, which may have been replaced.
		j.close()
		next.Error = fmt.Sprintf("%.2000s", strings.ReplaceAll(err.Error(), "\n", "; "))
	} else {
		next.ReadTo, next.Settled, next.Error, next.Warning = now, now-done.lateness, "", j.warnings(done)
	}
	return done, errors.Join(err, j.note(ctx, next))
}

// resume takes up the last holder's status, or says that a first reading has begun.
func (j *job) resume(ctx context.Context, now model.Micros) error {
	statuses, err := j.Store.Statuses(ctx, []model.Source{j.source})
	if err != nil {
		return err
	}
	if j.status = statuses[0]; j.status.At != 0 {
		return nil
	}
	j.status.At = now
	return j.Store.NoteStatus(ctx, j.status)
}

func (j *job) warnings(done pass) string {
	const maxWarnings = 3
	var warnings []string
	if done.warning != "" {
		warnings = append(warnings, done.warning)
	}
	for _, tally := range j.router.Tallies() {
		if gap := tally.Gap(); gap != "" && len(warnings) < maxWarnings {
			warnings = append(warnings, gap)
		}
	}
	return strings.Join(warnings, "; ")
}

// note stores a status if it says something new.
func (j *job) note(ctx context.Context, next model.SourceStatus) error {
	last, now := j.status, model.MicrosOf(j.Now())
	if !j.thorough && now-last.At < noteEvery && next.ReadTo-last.ReadTo < noteEvery && next.Error == last.Error && next.Warning == last.Warning {
		return nil
	}
	next.At = max(now, last.At+1) // The latest wins, and another holder's clock may have been ahead.
	if err := j.Store.NoteStatus(ctx, next); err != nil {
		return err
	}
	j.status = next
	return nil
}

// checkpoints returns all of a shelf that has few.
func (j *job) checkpoints(ctx context.Context, shelf string) (map[string]model.Checkpoint, error) {
	return j.Store.Checkpoints(ctx, shelf, "", "\U0010FFFF")
}

// firstFailures joins the first few of a pass's failures, of which one cause may bring hundreds.
func firstFailures(failures []error) error {
	const shown = 3
	if more := len(failures) - shown; more > 0 {
		failures = append(failures[:shown:shown], fmt.Errorf("and %d more", more))
	}
	return errors.Join(failures...)
}
