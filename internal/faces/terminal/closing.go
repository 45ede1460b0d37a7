package terminal

import (
	"fmt"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/finance"
)

const previewNote = "This is a preview. Nothing was recorded."

// Closed prints the statements of a close, or of its preview.
func (p Printer) Closed(result *finance.Closing, request finance.CloseRequest, format string) error {
	if err := p.Chargeback(&result.Chargeback, format); err != nil {
		return err
	}
	p.Notes(result.Notes...)
	for _, cluster := range result.Before {
		note := fmt.Sprintf("%s of cluster %s was already closed, and stays as it was.", request.Month, cluster)
		if len(request.Amend) > 0 && !request.DryRun {
			note += " The next close books the amendment."
		}
		p.Notes(note)
	}
	if request.DryRun {
		p.Notes(previewNote)
	}
	return nil
}

// Sealed names the months whose requests were just dropped. A failure to seal does not undo the close before it.
func (p Printer) Sealed(months []model.ClosedMonth, failure error) {
	for _, month := range months {
		p.Notes(fmt.Sprintf("%s of cluster %s is now sealed: its usage stays, and its requests were dropped.", month.Month, month.Cluster))
	}
	if failure != nil {
		p.Notes(fmt.Sprintf("The month is closed, but sealing earlier ones failed, which the next close tries again: %v", failure))
	}
}

// Amended prints what an amendment moves between teams.
func (p Printer) Amended(result *finance.Closing, dryRun bool, format string) error {
	outcome := "The amendment is recorded. The next close books these amounts."
	if dryRun {
		outcome = previewNote
	}
	defer p.Notes(append(result.Notes, outcome)...)
	return p.teams(&result.Chargeback, format)
}
