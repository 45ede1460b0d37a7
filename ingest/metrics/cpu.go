package metrics

import "github.com/kubetoll/kubetoll/internal/model"

// cpuCounters follows the CPU counters that attribution is fitted to. The zero value is ready.
type cpuCounters struct {
	instances map[instanceKey]*cpuCounter
	// repeatAfter is when a fault is warned of again. Zero is never.
	repeatAfter model.Micros
}

type cpuCounter struct {
	seconds float64
	// since is when it first read those seconds.
	since, processStart model.Micros
	warnedAt            map[model.CPUFault]model.Micros
}

// check takes each instance's scrapes in order of time. It warns once of each kind of fault in each.
func (c *cpuCounters) check(place string, scrape *model.Scrape) (warning model.Reject, found bool) {
	if scrape.Component != model.APIServer && scrape.Component != model.Etcd {
		return warning, false
	}
	if c.instances == nil {
		c.instances = map[instanceKey]*cpuCounter{}
	}
	key := instanceKey{scrape.Component, scrape.Instance}
	if c.instances[key] == nil {
		c.instances[key] = &cpuCounter{warnedAt: map[model.CPUFault]model.Micros{}}
	}
	counter := c.instances[key]
	fault := counter.read(scrape)
	if last, warned := counter.warnedAt[fault]; fault == "" || warned && (c.repeatAfter == 0 || scrape.At-last < c.repeatAfter) {
		return warning, false
	}
	counter.warnedAt[fault] = scrape.At
	return model.Reject{Place: place, Reason: fault.Warning(scrape.Component)}, true
}

func (c *cpuCounter) read(scrape *model.Scrape) (fault model.CPUFault) {
	seconds, found := scrape.Total(model.CPUSeconds)
	// A start time moves by a second when the clock is adjusted.
	restarted := scrape.ProcessStart > c.processStart+model.Second
	switch {
	case !found:
		return model.CPUMissing
	case c.since == 0:
	case seconds < c.seconds || restarted:
		fault = model.CPUReset
	case seconds == c.seconds && scrape.At-c.since >= model.CPUStall:
		return model.CPUStalled
	case seconds == c.seconds:
		return ""
	}
	c.seconds, c.since, c.processStart = seconds, scrape.At, scrape.ProcessStart
	return fault
}
