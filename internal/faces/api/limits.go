package api

import (
	"context"
	"maps"
	"math"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/report"
)

const (
	// burstSeconds of a caller's rate may be spent at once.
	burstSeconds = 4
	// A caller's answers in the making are few, so that one cannot fill the shared source's line.
	answersAtOnce = 3
	longestQueue  = 30 * time.Second
	forgetAfter   = 10 * time.Minute
	// A report is built in the memory of a process that may also take the webhook's posts.
	maxReportRows = 1_000_000
	// Each month of a period is priced for each cluster that has a bill, with or without data.
	maxYears = 5
)

// limits keeps each token or person to a rate, and to a few answers at a time.
type limits struct {
	rate float64

	mu      sync.Mutex
	callers map[string]*caller
	swept   time.Time
}

type caller struct {
	limiter *rate.Limiter
	turns   chan struct{}
	seen    time.Time
}

func newLimits(perSecond float64) *limits {
	return &limits{rate: perSecond, callers: map[string]*caller{}}
}

func (l *limits) admit(id string) (*caller, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if now.Sub(l.swept) > forgetAfter {
		maps.DeleteFunc(l.callers, func(_ string, c *caller) bool { return now.Sub(c.seen) > forgetAfter })
		l.swept = now
	}
	c := l.callers[id]
	if c == nil {
		c = &caller{limiter: rate.NewLimiter(rate.Limit(l.rate), int(math.Ceil(l.rate*burstSeconds))), turns: make(chan struct{}, answersAtOnce)}
		l.callers[id] = c
	}
	if c.seen = now; l.rate > 0 && !c.limiter.Allow() {
		refusal := problemf(http.StatusTooManyRequests, "Each token or person may make %g requests a second.", l.rate)
		refusal.retryAfter = int(math.Ceil(1 / l.rate))
		return nil, refusal
	}
	return c, nil
}

// inTurn holds the turn until the answer is made, even if the caller hangs up, since a shared query runs on.
func inTurn[Answer any](ctx context.Context, c *caller, answer func(context.Context) (Answer, error)) (none Answer, err error) {
	select {
	case c.turns <- struct{}{}:
		defer func() { <-c.turns }()
	case <-ctx.Done():
		return none, ctx.Err()
	case <-time.After(longestQueue):
		refusal := problemf(http.StatusTooManyRequests, "Each token or person gets %d answers at a time, and yours are slow: wait for them.", answersAtOnce)
		refusal.retryAfter = int(longestQueue.Seconds())
		return none, refusal
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), access.QueryTimeout)
	defer cancel()
	return answer(ctx)
}

// checkLength lets a period with an open end pass, since the data bounds it.
func checkLength(query *model.ReportQuery) error {
	for _, asked := range []*model.Comparison{{Months: query.Months(), Period: query.Period}, query.Compare} {
		if asked == nil {
			continue
		}
		period := asked.Period
		if asked.Months.First != "" {
			period = asked.Months.Interval(time.UTC)
		}
		if period.From != 0 && period.To-period.From > maxYears*366*model.Day {
			return model.Unanswerablef("a period may have %d years: ask for a shorter one, or leave out its ends for all data", maxYears)
		}
	}
	return nil
}

// withinBounds refuses a period that is too long, and a report by day or hour that may have too many rows. The same report
// without time, which is read from the days' sums, tells how many each day or hour can have.
func withinBounds(source access.Source) access.Source {
	bounded := source
	bounded.Explain = func(ctx context.Context, query report.ExplainQuery) (model.Explanation, error) {
		if err := checkLength(&query.ReportQuery); err != nil {
			return model.Explanation{}, err
		}
		return source.Explain(ctx, query)
	}
	bounded.Report = func(ctx context.Context, query model.ReportQuery) (model.Report, error) {
		if err := checkLength(&query); err != nil {
			return model.Report{}, err
		}
		step, timeless := model.Day, query
		if slices.Contains(query.By, model.DimHour) {
			step = model.Hour
		}
		timeless.By = slices.DeleteFunc(slices.Clone(query.By), func(d model.Dimension) bool { return d == model.DimDay || d == model.DimHour })
		if len(timeless.By) > 0 && len(timeless.By) < len(query.By) {
			timeless.Outlook, timeless.Gaps = false, false
			each, err := source.Report(ctx, timeless)
			if err != nil {
				return each, err
			}
			if steps := int64((each.Period.To - each.Period.From + step - 1) / step); steps*int64(len(each.Rows)) > maxReportRows {
				return model.Report{}, model.Unanswerablef("that may be %d rows for each of %d days or hours, and a report may have %d in all: "+
					"ask for a shorter period or fewer dimensions, or read %s/usage a day at a time", len(each.Rows), steps, maxReportRows, Base)
			}
		}
		return source.Report(ctx, query)
	}
	return bounded
}
