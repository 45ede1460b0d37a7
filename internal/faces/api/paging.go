package api

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	usualPage   = 10_000
	largestPage = 100_000
	pinnedFor   = 5 * time.Minute
	maxPinned   = 8
)

// page says where some rows stand in their answer.
type page struct {
	total int
	// next is a cursor, or empty on the last page.
	next string
}

// turnPage cuts the page that a call asks for. All pages come from one answer, so that no row is missed or
// doubled while costs move: the cursor holds the answer's digest, and any replica that has the same answer can go on.
func turnPage[Answer any](c *call, asked *parameters, cut func(*Answer, int, int) int, fetch func() (Answer, error)) (whole Answer, _ *page, err error) {
	var (
		from   int
		digest uint64
	)
	if asked.limit < 1 || asked.limit > largestPage {
		return whole, nil, model.Mistakef("--limit must lie between 1 and %d", largestPage)
	}
	if _, err := fmt.Sscanf(asked.cursor, "%d-%x", &from, &digest); asked.cursor != "" && (err != nil || from < 1 || from > math.MaxInt32) {
		return whole, nil, model.Mistakef("--cursor %.70q is none that this API gave: follow `next`", asked.cursor)
	}
	whole, found := c.api.pages.find(c.key(), digest).(Answer)
	if !found {
		if whole, err = fetch(); err != nil {
			return whole, nil, err
		}
	}
	part := whole
	p := &page{total: cut(&part, from, asked.limit)}
	more := from+asked.limit < p.total
	if !found && (more || from > 0) {
		hash := xxhash.New()
		if err := json.NewEncoder(hash).Encode(whole); err != nil {
			return whole, nil, err
		} else if from > 0 && hash.Sum64() != digest {
			return whole, nil, problemf(http.StatusConflict, "The answer has changed since its first page. Begin again without a cursor, or raise the limit.")
		}
		digest = hash.Sum64()
		c.api.pages.pin(c.key(), digest, whole)
	}
	if more {
		p.next = fmt.Sprintf("%d-%x", from+asked.limit, digest)
	}
	return part, p, nil
}

// announce sets the headers of a page, and returns its body. That gains `next` if there is one, which is hard to overlook.
func (p *page) announce(header http.Header, answer reply, root string, asked *url.URL) []byte {
	header.Set("X-Total-Count", strconv.Itoa(p.total))
	if p.next == "" {
		return answer.body
	}
	values := asked.Query()
	values.Set(cursorParameter, p.next)
	link := root + asked.Path + "?" + values.Encode()
	header.Set("Link", "<"+link+`>; rel="next"`)
	return fmt.Appendf(bytes.TrimSpace(answer.body[:bytes.LastIndexByte(answer.body, '}')]), ",\n  \"next\": %q\n}\n", link)
}

// pinned holds the newest answers that have further pages.
type pinned struct {
	mu   sync.Mutex
	pins []*pin
}

type pin struct {
	key    string
	digest uint64
	answer any
}

func (p *pinned) find(key string, digest uint64) any {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, pin := range p.pins {
		if pin.key == key && pin.digest == digest {
			return pin.answer
		}
	}
	return nil
}

func (p *pinned) pin(key string, digest uint64, answer any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.drop(key, digest)
	p.pins = append(slices.Delete(p.pins, 0, max(0, len(p.pins)+1-maxPinned)), &pin{key, digest, answer})
	time.AfterFunc(pinnedFor, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.drop(key, digest)
	})
}

func (p *pinned) drop(key string, digest uint64) {
	p.pins = slices.DeleteFunc(p.pins, func(old *pin) bool { return old.key == key && old.digest == digest })
}
