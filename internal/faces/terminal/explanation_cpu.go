package terminal

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/kubetoll/kubetoll/internal/model"
)

func cpuText(micros int64) string { return model.Quantities{CPUMicros: micros}.Text(model.CPUDriver) }

// cpu prints the subject's CPU beside everyone's, what was measured, and the calls that used it.
func (e explanationText) cpu(top int) error {
	use := &e.CPU
	if use.Own.Total() == 0 {
		return nil
	}
	users := grid{columns: []gridColumn{{title: "used by"}, {title: "cpu", figure: true}, {title: "share", figure: true}}}
	add := func(name string, micros int64) {
		if micros > 0 {
			users.add(name, cpuText(micros), model.ShareText(float64(micros)/float64(use.All)))
		}
	}
	add("own requests, calibrated", use.Own.Calibrated)
	add("own requests, modelled", use.Own.Modelled)
	add("all else", use.All-use.Own.Total())
	users.total = []string{"Total", cpuText(use.All)}
	if err := e.section("CPU of the apiserver and etcd", users); err != nil {
		return err
	}
	e.paragraph(describeFit(&use.Fit))
	if e.Priced && !slices.ContainsFunc(e.Pools, func(pool model.PoolShare) bool { return pool.Driver == model.CPUDriver && pool.Cost != 0 }) {
		e.paragraph("This cost has no part for CPU: the weights or rates give api_cpu none.")
	}
	return e.section("The calls that used that CPU", e.calls(top))
}

func describeFit(fit *model.CPUFit) string {
	if fit.Measured == 0 {
		return "No CPU counter was read in this period, so these are the cost model's seconds: trust the share more than the total."
	}
	seconds := func(value float64) model.Measure { return model.Measure{Value: value, Unit: model.InSeconds} }
	who := "The apiserver and etcd measured"
	if fit.EtcdCovered == 0 {
		who = "The apiserver measured"
	}
	covered := time.Duration(max(fit.Covered, fit.EtcdCovered) * float64(time.Second))
	text := fmt.Sprintf("%s %s of CPU in %s. Requests explain %s of it, and the rest is (platform)'s.",
		who, seconds(fit.Measured), lengthText(covered), model.ShareText(fit.Explained/fit.Measured))
	if fit.Fitted > 0 {
		text += fmt.Sprintf(" From one scrape to the next, the fit is off by %s on average.", model.ShareText(1-fit.Closeness()))
	}
	return text
}

func lengthText(length time.Duration) string {
	switch {
	case length < 2*time.Minute:
		return fmt.Sprintf("%.0f seconds", length.Seconds())
	case length < 2*time.Hour:
		return fmt.Sprintf("%.0f minutes", length.Minutes())
	}
	return humanize.Commaf(math.Round(length.Hours())) + " hours"
}

func (e explanationText) calls(top int) grid {
	table := grid{columns: []gridColumn{
		{title: "verb"}, {title: "resource"}, {title: "requests", figure: true}, {title: "each", figure: true}, {title: "cpu", figure: true}, {title: "share", figure: true},
	}}
	calls := e.CPU.Calls
	if top > 0 && len(calls) > top+1 {
		rest := model.CallUse{Verb: fmt.Sprintf("… %d more", len(calls)-top)}
		for _, call := range calls[top:] {
			rest.Add(call.Quantities)
		}
		calls = append(calls[:top:top], rest)
	}
	for _, call := range calls {
		each := "-"
		if call.Requests > 0 {
			each = cpuText(int64(float64(call.CPUMicros) * model.OneRequest / float64(call.Requests)))
		}
		table.add(cmp.Or(call.Verb, "-"), cmp.Or(call.Resource, "-"), call.Text(model.RequestsDriver), each,
			cpuText(call.CPUMicros), model.ShareText(float64(call.CPUMicros)/float64(e.CPU.Own.Total())))
	}
	return table
}
