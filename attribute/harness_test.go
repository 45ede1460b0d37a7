package attribute_test

import (
	"cmp"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/kubetoll/kubetoll/attribute"
	"github.com/kubetoll/kubetoll/ingest/logfile"
	"github.com/kubetoll/kubetoll/ingest/metrics"
	"github.com/kubetoll/kubetoll/internal/model"
)

// world is some facts and evidence, to be attributed as the pipeline would.
type world struct {
	requests  []model.Request
	scrapes   []model.Scrape
	spans     []model.Span
	inventory *model.Inventory
	rules     model.Rules
	// slot is an hour if zero.
	slot model.Micros
	// oneByOne keeps the run from counting calls together.
	oneByOne bool
}

func (w *world) attribute() (usage []model.Usage, summaries []model.Summary) {
	usage, _, summaries = w.attributeDays()
	return usage, summaries
}

// attributeDays runs every slot that has a request or the end of a watch, and after each day's slots its storage.
func (w *world) attributeDays() (usage, stored []model.Usage, summaries []model.Summary) {
	length := cmp.Or(w.slot, model.Hour)
	slices.SortStableFunc(w.requests, func(a, b model.Request) int { return cmp.Compare(a.Received, b.Received) })
	var starts []model.Micros
	for i := range w.requests {
		starts = append(starts, w.requests[i].Received.Floor(length))
		if endsWatch(&w.requests[i]) {
			starts = append(starts, w.requests[i].WatchEnd().Floor(length))
		}
	}
	slices.Sort(starts)
	var closing []model.Summary
	for starts = slices.Compact(starts); len(starts) > 0; {
		day, first := model.Slot{Grain: model.ByDay, Start: starts[0].Floor(model.Day)}.Interval(), len(summaries)
		for ; len(starts) > 0 && day.Contains(starts[0]); starts = starts[1:] {
			slot := model.Interval{From: starts[0], To: starts[0] + length}
			rows, summary := w.attributeSlot(slot, slices.Concat(closing, summaries))
			usage, summaries = append(usage, rows...), append(summaries, model.Summary{Interval: slot, Data: summary})
		}
		in := attribute.StorageInput{Day: day, Hours: summaries[first:]}
		if closing != nil {
			in.Opening = closing[0].Data
		}
		rows, data := attribute.Storage(in)
		stored, closing = append(stored, rows...), []model.Summary{{Interval: day, Data: data}}
	}
	return usage, stored, summaries
}

func endsWatch(r *model.Request) bool { return r.IsWatch() && r.Stage > model.ResponseStarted }

func (w *world) attributeSlot(slot model.Interval, earlier []model.Summary) ([]model.Usage, []byte) {
	in := attribute.Input{Slot: slot, Rules: w.rules}
	for _, summary := range earlier {
		if summary.From >= slot.From-model.Day || summary.To-summary.From == model.Day {
			in.Earlier = append(in.Earlier, summary)
		}
	}
	for _, scrape := range w.scrapes {
		if scrape.At >= slot.From-2*model.Minute && scrape.At <= slot.To+2*model.Minute {
			in.Scrapes = append(in.Scrapes, scrape)
		}
	}
	slices.SortStableFunc(in.Scrapes, func(a, b model.Scrape) int { return cmp.Compare(a.At, b.At) })
	if w.inventory != nil && w.inventory.At < slot.To && w.inventory.At >= slot.To-model.Day {
		in.Inventory = w.inventory
	}
	run := attribute.NewRun(in)
	run.UseSpans(w.spans)
	var reused model.Request
	for _, watches := range []bool{false, true} {
		for _, reused = range w.requests {
			if slot.Contains(reused.Received) && reused.IsWatch() == watches {
				run.Add(&reused)
				if w.oneByOne && !watches {
					run.EndWatch(&reused) // It counts the waiting calls, and passes over what is no watch.
				}
			}
			if watches && endsWatch(&reused) && slot.Contains(reused.WatchEnd()) {
				run.EndWatch(&reused)
			}
		}
	}
	return run.Finish()
}

func (w *world) usage() []model.Usage {
	usage, _ := w.attribute()
	return usage
}

// sumBy totals the rows under a key, and leaves out those whose key is empty.
func sumBy(usage []model.Usage, key func(*model.Usage) string) map[string]model.Quantities {
	sums := map[string]model.Quantities{}
	for i := range usage {
		if k := key(&usage[i]); k != "" {
			sum := sums[k]
			sum.Add(usage[i].Quantities)
			sums[k] = sum
		}
	}
	return sums
}

func byUser(u *model.Usage) string      { return u.User }
func byNamespace(u *model.Usage) string { return u.Namespace }
func byEvidence(u *model.Usage) string  { return string(u.Evidence) }

// recording is a real control plane's log and scrapes, and what is true of them.
type recording struct {
	world
	Requests         map[string]int64            `json:"requests"`
	ResourceBytes    map[string]float64          `json:"resource_bytes"`
	BindingsByAuthor map[string]map[string]int64 `json:"bindings_by_author"`
}

func readRecording(t testing.TB, folder string) *recording {
	t.Helper()
	var r recording
	expected, err := os.ReadFile(filepath.Join(folder, "expected.json"))
	must(t, err)
	must(t, json.Unmarshal(expected, &r))
	copies, err := logfile.ReadFile(filepath.Join(folder, "audit.log.gz"))
	must(t, err)
	r.requests = deduplicated(copies)
	must(t, metrics.ReadDir(filepath.Join(folder, "metrics"),
		func(scrape model.Scrape) error { r.scrapes = append(r.scrapes, scrape); return nil },
		func(model.Reject) {})) // The recordings have gauges of -1, which are only warned of.
	return &r
}

func deduplicated(copies []model.Request) (requests []model.Request) {
	type key struct {
		id       model.AuditID
		received model.Micros
		user     string
	}
	index := map[key]int{}
	for _, request := range copies {
		k := key{request.ID, request.Received, request.Caller.User}
		if i, seen := index[k]; !seen {
			index[k], requests = len(requests), append(requests, request)
		} else if request.Rank() > requests[i].Rank() {
			requests[i] = request
		}
	}
	return requests
}

// misplaced is the percentage of resource bytes that lie on the wrong user, and all bytes over the true total.
func misplaced(usage []model.Usage, truth map[string]float64) (percent, scale float64) {
	got := map[string]float64{}
	var total, trueTotal float64
	for _, row := range usage {
		if _, known := truth[row.User]; known && row.Resource != "" {
			got[row.User] += float64(row.Bytes)
			total += float64(row.Bytes)
		}
	}
	for _, bytes := range truth {
		trueTotal += bytes
	}
	for user, bytes := range truth {
		percent += 50 * math.Abs(got[user]/total-bytes/trueTotal)
	}
	return percent, total / trueTotal
}

// tracedBindings is the percentage of pod bindings whose cause is the workload's author.
func tracedBindings(usage []model.Usage, byAuthor map[string]map[string]int64) float64 {
	got := sumBy(usage, func(u *model.Usage) string { return u.Cause + " " + u.Namespace })
	var right, all int64
	for author, byNamespace := range byAuthor {
		for namespace, bindings := range byNamespace {
			right, all = right+min(bindings, got[author+" "+namespace].Schedulings), all+bindings
		}
	}
	return 100 * float64(right) / float64(all)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
