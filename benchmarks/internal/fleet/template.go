package fleet

import (
	"bytes"
	"encoding/json"
	"hash/fnv"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/recordings"
)

// hole is a part of a recorded event that each copy fills anew.
type hole uint8

const (
	noHole hole = iota
	auditIDHole
	receivedHole
	stageTimeHole
	accountHole
	namespaceHole
	nodeHole
	uuidHole
	suffixHole
)

// piece is recorded text, and the hole that follows it.
type piece struct {
	text string
	hole hole
	// recorded is what stood in the hole, and key its hash.
	recorded string
	key      uint64
	// index numbers the tenant namespace of an accountHole or namespaceHole.
	index int
}

// template is the events of one recorded request, last stage last.
type template struct {
	events   [][]piece
	duration time.Duration
}

// The namespaces in which the recordings' tenants work.
func tenantNamespaces() []string { return []string{"payments", "search", "web", "ml-batch"} }

// holePattern has one group per hole, in the order of their constants.
func holePattern() *regexp.Regexp {
	tenants := strings.Join(tenantNamespaces(), "|")
	return regexp.MustCompile(`"auditID":"([^"]*)"` +
		`|"requestReceivedTimestamp":"([^"]*)"` +
		`|"stageTimestamp":"([^"]*)"` +
		`|system:serviceaccount:((?:` + tenants + `):[a-z-]+)` +
		`|\b(` + tenants + `)\b` +
		`|\bnode-(\d+)` +
		`|([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})` +
		// Template hashes, pod suffixes and the suffixes of events' names.
		`|[-.]([bcdfghjklmnpqrstvwxz2-9]{5,10}|[0-9a-f]{16})\b`)
}

func readTemplates(recording string) ([]template, error) {
	log, err := recordings.Unpack(recording, "audit.log.gz")
	if err != nil {
		return nil, err
	}
	var templates []template
	pattern, open := holePattern(), map[string][][]piece{}
	for line := range bytes.Lines(log) {
		var event struct {
			AuditID, Stage                           string
			RequestReceivedTimestamp, StageTimestamp time.Time
		}
		if err := json.Unmarshal(line, &event); err != nil {
			return nil, err
		}
		key := event.AuditID + event.RequestReceivedTimestamp.String()
		open[key] = append(open[key], cut(string(bytes.TrimSpace(line)), pattern))
		if event.Stage == "ResponseComplete" {
			templates = append(templates, template{events: open[key], duration: event.StageTimestamp.Sub(event.RequestReceivedTimestamp)})
			delete(open, key)
		}
	}
	return templates, nil
}

func cut(line string, pattern *regexp.Regexp) []piece {
	var pieces []piece
	done := 0
	for _, match := range pattern.FindAllStringSubmatchIndex(line, -1) {
		kind := auditIDHole
		for match[2*kind] < 0 {
			kind++
		}
		from, to := match[2*kind], match[2*kind+1]
		digest := fnv.New64a()
		digest.Write([]byte(line[from:to]))
		p := piece{text: line[done:from], hole: kind, recorded: line[from:to], key: digest.Sum64()}
		namespace, account, _ := strings.Cut(p.recorded, ":")
		if p.index = slices.Index(tenantNamespaces(), namespace); kind == accountHole {
			p.recorded = account
		}
		pieces, done = append(pieces, p), to
	}
	return append(pieces, piece{text: line[done:]})
}
