package webhook

import (
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/kubetoll/kubetoll/ingest/audit"
	"github.com/kubetoll/kubetoll/ingest/internal/unpack"
	"github.com/kubetoll/kubetoll/internal/model"
)

type parser struct{ decoder *audit.Decoder }

func newParser() *parser { return &parser{audit.NewDecoder()} }

func (r *parser) parse(p *post, body io.Reader, _ *budget, batch *model.Batch) error {
	plain, err := unpack.Open(body)
	if err != nil {
		return err
	}
	defer plain.Close()
	limited := &io.LimitedReader{R: plain, N: MaxBodyBytes + 1}
	_, err = r.decoder.DecodeList(limited, func(index int, request *model.Request, malformed error) error {
		if malformed != nil {
			batch.Rejects = append(batch.Rejects, model.Reject{Place: fmt.Sprintf("%s, item %d", p.name(), index), Reason: malformed.Error()})
		} else {
			batch.Requests = append(batch.Requests, *request)
		}
		if len(batch.Requests)+len(batch.Rejects) < 8192 {
			return nil
		}
		return p.flush(batch)
	})
	if limited.N == 0 {
		return tooLarge()
	} else if errors.Is(err, audit.ErrTooLarge) {
		return refuse(http.StatusRequestEntityTooLarge, "%v", err)
	}
	return err
}
