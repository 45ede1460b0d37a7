package view

import (
	"io"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Pipeline is how requests are arriving.
type Pipeline struct {
	Clusters []model.Receipts
	// Strays are refused posts to the address of no cluster.
	Strays  []model.RefusedPosts
	Queues  []model.Progress
	Sources []model.SourceStatus
}

// timeOf is null for zero, and for the end of time.
func timeOf(at model.Micros) *time.Time {
	if at == 0 || at >= model.LatestTime {
		return nil
	}
	return new(at.Time())
}

type refusedJSON struct {
	Cluster string    `json:"cluster"`
	Status  int       `json:"status"`
	Posts   int64     `json:"posts"`
	At      time.Time `json:"last_at"`
	Reason  string    `json:"reason"`
	Sender  string    `json:"sender"`
}

func newRefusedJSON(r model.RefusedPosts) refusedJSON {
	return refusedJSON{r.Cluster, r.Status, r.Posts, r.At.Time(), r.Reason, r.Sender}
}

// PipelineJSON writes a row for each cluster, and the queues and sources that feed them.
func PipelineJSON(w io.Writer, p Pipeline) error {
	type clusterJSON struct {
		Cluster  string        `json:"cluster"`
		Newest   *time.Time    `json:"newest"`
		Ahead    *time.Time    `json:"dated_ahead"`
		Rejected int64         `json:"rejected"`
		Refused  []refusedJSON `json:"refused"`
	}
	type queueJSON struct {
		Queue   string     `json:"queue"`
		At      time.Time  `json:"noted_at"`
		Drained *time.Time `json:"drained_to"`
		Waiting int64      `json:"waiting"`
	}
	type sourceJSON struct {
		Source  string     `json:"source"`
		At      *time.Time `json:"noted_at"`
		ReadTo  *time.Time `json:"read_to"`
		Error   string     `json:"error"`
		Warning string     `json:"warning"`
	}
	return writeJSON(w, struct {
		Rows    []clusterJSON `json:"rows"`
		Strays  []refusedJSON `json:"strays"`
		Queues  []queueJSON   `json:"queues"`
		Sources []sourceJSON  `json:"sources"`
	}{
		listOf(p.Clusters, func(c model.Receipts) clusterJSON {
			return clusterJSON{c.Cluster, timeOf(c.Newest), timeOf(c.Ahead), c.Rejected, listOf(c.Refused, newRefusedJSON)}
		}),
		listOf(p.Strays, newRefusedJSON),
		listOf(p.Queues, func(q model.Progress) queueJSON { return queueJSON{q.Queue, q.At.Time(), timeOf(q.Drained), q.Waiting} }),
		listOf(p.Sources, func(s model.SourceStatus) sourceJSON {
			return sourceJSON{s.Source, timeOf(s.At), timeOf(s.ReadTo), s.Error, s.Warning}
		}),
	})
}

// Coverage is how complete one cluster's requests and usage are.
type Coverage struct {
	model.Coverage
	StaleHours int `json:"stale_hours"`
	// Minutes are those of the newest hour that have requests.
	Minutes []model.Moment `json:"-"`
}

// CoverageJSON writes each hour's comparison with the apiserver's own counters.
func CoverageJSON(w io.Writer, c Coverage) error {
	type minuteJSON struct {
		Minute   time.Time `json:"minute"`
		Requests int64     `json:"requests"`
	}
	return writeJSON(w, struct {
		Coverage
		Newest []minuteJSON `json:"newest_minutes"`
	}{c, listOf(c.Minutes, func(m model.Moment) minuteJSON { return minuteJSON{m.At.Time(), m.Requests} })})
}
