package logfile

import (
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// An event at the stage RequestReceived matters only for its length. That mostly rides on the request's next
// event, which is seldom far. Otherwise it goes on by itself, and the store brings the two together.

// maxFirstStages is how many such events wait at a time.
const maxFirstStages = 256

type firstStage struct {
	received model.Micros
	id       model.AuditID
	bytes    uint32
	origin   *model.Origin
}

// holdFirstStage takes the event in the slot.
func (p *Parser) holdFirstStage(origin *model.Origin) {
	event := p.slot()
	if event.LoggedBytes == 0 {
		return
	}
	next := firstStage{event.Received, event.ID, event.LoggedBytes, origin}
	if len(p.firstStages) == maxFirstStages {
		p.releaseOldest(maxFirstStages / 4)
	}
	p.firstStages = append(p.firstStages, next)
}

func (p *Parser) joinFirstStage(request *model.Request) {
	for i := len(p.firstStages) - 1; i >= 0; i-- {
		if first := &p.firstStages[i]; first.received == request.Received && first.id == request.ID {
			request.EarlierBytes = first.bytes
			p.firstStages = slices.Delete(p.firstStages, i, i+1)
			return
		}
	}
}

// releaseFirstStages must come before the batch is handed on.
func (p *Parser) releaseFirstStages() { p.releaseOldest(len(p.firstStages)) }

func (p *Parser) releaseOldest(count int) {
	for _, first := range p.firstStages[:count] {
		p.batch.Mark(first.origin)
		p.batch.Requests = append(p.batch.Requests, model.Request{
			ID: first.id, Received: first.received, Ended: first.received, Stage: model.RequestReceived,
			LoggedBytes: first.bytes, Caller: p.noCaller, Call: p.noCall,
		})
	}
	p.firstStages = slices.Delete(p.firstStages, 0, count)
}
