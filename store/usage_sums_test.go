package store

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kubetoll/kubetoll/internal/model"
)

const hostileName = "it's \\ ? $1 @p {x:String} 数"

// randomHours makes a run for every seventh hour of five days.
func randomHours(random *rand.Rand, start model.Micros, id model.RunID) []model.RunResult {
	var results []model.RunResult
	pick := func(names ...string) string { return names[random.IntN(len(names))] }
	for hour := start; hour < start+5*model.Day; hour += 7 * model.Hour {
		id++
		result := model.RunResult{Run: model.Run{Slot: model.Slot{Grain: model.ByHour, Start: hour}, ID: id, Facts: leastRolledFacts}}
		for range 12 {
			result.Usage = append(result.Usage, model.Usage{
				Quarter: hour + model.Micros(random.IntN(4))*model.Quarter, User: pick("ann", hostileName), Verb: pick("get", "list"), Component: pick("a", "b"),
				Payer:    model.Payer{Namespace: pick("web", "db", hostileName, model.Unlogged), Subject: pick("", "ann")},
				Evidence: model.Evidence(pick("measured", "calibrated", "modelled")),
			})
			for d := range model.DriverCount {
				result.Usage[len(result.Usage)-1].Amounts()[d] = 1 + random.Int64N(1e12)
			}
		}
		results = append(results, result)
	}
	return results
}

// expectedSums answers a query the slow way.
func expectedSums(results []model.RunResult, query model.UsageQuery) (map[string]model.Quantities, model.Activity) {
	sums, activity := map[string]model.Quantities{}, model.Activity{HasReads: true}
	for _, result := range results {
		for _, u := range result.Usage {
			if !query.Period.Contains(u.Quarter) {
				continue
			}
			activity.Quarters = append(activity.Quarters, u.Quarter)
			*map[model.Evidence]*int64{
				model.Measured: &activity.Evidence.Measured, model.Calibrated: &activity.Evidence.Calibrated, model.Modelled: &activity.Evidence.Modelled,
			}[u.Evidence] += u.Bytes
			if u.Namespace != model.Unlogged {
				activity.Requests += u.Requests
			}
			if u.Evidence == model.Calibrated {
				activity.CPUEvidence.Calibrated += u.CPUMicros
			} else {
				activity.CPUEvidence.Modelled += u.CPUMicros
			}
			if !query.Filter.Keeps(model.DimNamespace, u.Namespace) || !query.Filter.Keeps(model.DimUser, u.User) {
				continue
			}
			sum := model.UsageSum{From: query.Period.From}
			for _, cut := range slices.Concat(query.Cuts, query.NamespaceCuts[u.Namespace]) {
				if cut <= u.Quarter {
					sum.From = max(sum.From, cut)
				}
			}
			if query.ByNamespace {
				sum.Namespace = u.Namespace
			}
			if query.BySubject {
				sum.Subject = u.Subject
			}
			for _, dimension := range query.By {
				sum.Values = append(sum.Values, map[model.Dimension]string{model.DimUser: u.User, model.DimVerb: u.Verb, model.DimComponent: u.Component}[dimension])
			}
			total := sums[sumKey(&sum)]
			total.Add(u.Quantities)
			sums[sumKey(&sum)] = total
		}
	}
	slices.Sort(activity.Quarters)
	activity.Quarters = slices.Compact(activity.Quarters)
	return sums, activity
}

func sumKey(sum *model.UsageSum) string { return fmt.Sprint(sum.Payer, sum.From, sum.Values) }

func TestUsageReadsTheSameWithAndWithoutDaySumsAndRollups(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *Store) {
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		random, start := rand.New(rand.NewPCG(1, 2)), model.MicrosOf(time.Date(2026, 3, 27, 0, 0, 0, 0, time.UTC))
		results := randomHours(random, start, 0)
		must(s.Publish(t.Context(), "prod", results))
		must(s.Publish(t.Context(), "other", randomHours(random, start, 1000)))

		all, part := model.Interval{From: start - 9*model.Day, To: start + 9*model.Day}, model.Interval{From: start + 7*model.Hour + model.Quarter, To: start + 4*model.Day}
		cuts := []model.Micros{start + 47*model.Hour, start + 77*model.Hour + model.Quarter}
		own := map[string][]model.Micros{"db": {start + 28*model.Hour + 2*model.Quarter}, hostileName: {start + 60*model.Hour, start + 90*model.Hour}}
		compare := func(stage string, wantSummed int) {
			reader, err := s.ReadUsage(t.Context(), "")
			must(err)
			if got := len(reader.summed["prod"]); got != wantSummed {
				t.Errorf("%s: %d days have current sums, want %d", stage, got, wantSummed)
			}
			if got := len(reader.rolled["prod"]); got != wantSummed {
				t.Errorf("%s: %d days have current roll-ups, want %d", stage, got, wantSummed)
			}
			user, verb := []model.Dimension{model.DimUser}, []model.Dimension{model.DimVerb}
			for i, query := range []model.UsageQuery{
				{Period: all, ByNamespace: true},
				{Period: part, Cuts: cuts},
				{Period: part, ByNamespace: true, BySubject: true, Cuts: cuts, NamespaceCuts: own},
				{Period: all, ByNamespace: true, NamespaceCuts: own, Filter: model.Filter{model.DimNamespace: {hostileName, "web"}}},
				{Period: part, ByNamespace: true, NamespaceCuts: own, By: user, Filter: model.Filter{model.DimUser: {hostileName}}},
				{Period: all, By: user},
				{Period: part, ByNamespace: true, BySubject: true, By: []model.Dimension{model.DimComponent}},
				{Period: part, By: verb, Cuts: cuts},
				{Period: all, By: slices.Concat(verb, user)},
				{Period: all, By: verb, Filter: model.Filter{model.DimUser: {"ann"}}},
				{Period: all, ByNamespace: true, BySubject: true, By: verb, Filter: model.Filter{model.DimNamespace: {"web"}}},
			} {
				query.Cluster = "prod"
				got := map[string]model.Quantities{}
				must(reader.SumUsage(t.Context(), query, func(sum *model.UsageSum) { got[sumKey(sum)] = sum.Quantities }))
				want, wantActivity := expectedSums(results, query)
				diff := cmp.Diff(want, got)
				if i < 2 {
					activity, err := reader.Activity(t.Context(), "prod", query.Period)
					must(err)
					diff += cmp.Diff(wantActivity, activity)
				}
				if diff != "" {
					t.Errorf("%s, query %d (-want +got):\n%s", stage, i, diff)
				}
			}
		}
		sumDays := func(zone string, now model.Micros) {
			location, err := time.LoadLocation(zone)
			must(err)
			reader, err := s.ReadUsage(t.Context(), "")
			must(err)
			must(reader.SumDays(t.Context(), location, now))
			for _, day := range reader.DaysToRollUp(location, now) {
				must(reader.RollUp(t.Context(), day))
			}
		}

		compare("before any sums", 0)
		sumDays("Europe/Berlin", all.To)
		compare("with sums", 6)
		results[8] = randomHours(random, start, 2000)[8]
		must(s.Publish(t.Context(), "prod", results[8:9]))
		compare("after a recomputation", 4)
		sumDays("Asia/Kathmandu", all.To)
		compare("in another time zone", 10)

		sumDays("Europe/Berlin", all.To)
		now := model.MicrosOf(time.Now())
		for _, c := range []struct {
			settled model.Micros
			batches string
		}{{now - model.Hour, "26"}, {now + model.Hour, "24"}} {
			must(s.DropReplacedRollups(t.Context(), c.settled))
			if got := textOf(t, s, "SELECT toString(uniqExact(batch)) FROM usage_rollups"); got != c.batches {
				t.Errorf("%s batches are left, want %s", got, c.batches)
			}
			compare("after dropping what was replaced", 12)
		}
	})
}
