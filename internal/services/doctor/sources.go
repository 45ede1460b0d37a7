package doctor

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/kubetoll/kubetoll/internal/model"
)

// checkSources goes by the notes of the process that reads each source, whose credentials may not be this one's.
func checkSources(ctx context.Context, s Store) (checks []model.Check) {
	const name = "source"
	statuses, err := s.Queues.Sources(ctx)
	if err != nil {
		return []model.Check{failedCheck(name, err, "Check the store.")}
	}
	for _, status := range statuses {
		detail := status.Source + " has yet to be read to its end"
		if status.ReadTo != 0 {
			detail = status.Source + " was read to its end " + humanize.Time(status.ReadTo.Time())
		}
		check := passedCheck(name, detail)
		switch {
		case status.Error != "":
			check = failedCheck(name, errors.New(detail+": "+status.Error), "Mend that. The source is then read from where it was left.")
		case status.Behind(model.MicrosOf(time.Now())):
			check = warnedCheck(name, detail, "Run serve, work or pull --once. If one runs, it is working through a backlog. Reports lack the rest.")
		case status.Warning != "":
			check = warnedCheck(name, detail+", but "+status.Warning, "See the provider's page under docs/providers.")
		}
		checks = append(checks, check)
	}
	return checks
}

// withoutWebhookAdvice drops the call for a token where there are sources, which need none.
func withoutWebhookAdvice(checks []model.Check, config *model.Config) []model.Check {
	return slices.DeleteFunc(checks, func(check model.Check) bool {
		return len(config.Sources) > 0 && check.Name == "tokens" && check.Level == model.CheckWarn
	})
}
