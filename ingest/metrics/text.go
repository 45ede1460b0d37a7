// Package metrics reads the control plane's Prometheus metrics: from files, from the components
// themselves, or from a Prometheus server.
package metrics

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/kubetoll/kubetoll/internal/ground/plaintext"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	maxLineBytes   = 64 << 10
	maxScrapeBytes = 512 << 20
)

var errCutOff = errors.New("the scrape is cut off")

// parse reads one scrape in Prometheus's text format. Unless the component is given, it is told from
// the series. At is set only if the samples carry times, and ProcessStart only if the scrape has it.
func parse(text io.Reader, component model.Component) (model.Scrape, unknownGauges, error) {
	totals := newTotals()
	if err := readText(text, totals); err != nil {
		return model.Scrape{}, unknownGauges{}, err
	}
	scrape, err := totals.scrape(component)
	return scrape, totals.unknown, err
}

func readText(text io.Reader, into *totals) error {
	limited := &io.LimitedReader{R: plaintext.Reader(text), N: maxScrapeBytes + 1}
	lines := bufio.NewReaderSize(limited, maxLineBytes)
	var current sample
	for number := 1; ; number++ {
		line, err := lines.ReadSlice('\n')
		line = bytes.TrimSpace(line)
		switch {
		case limited.N == 0:
			return fmt.Errorf("the scrape is over the limit of %d MiB", maxScrapeBytes>>20)
		case err != nil && bytes.IndexByte(line, '\r') >= 0:
			return errors.New("its lines end in a carriage return alone: save it with line feeds")
		case errors.Is(err, bufio.ErrBufferFull):
			return fmt.Errorf("line %d is over the limit of %d KiB", number, maxLineBytes>>10)
		case err == io.EOF && (len(line) == 0 || into.canSpare(line)):
			// Shell substitution drops the last line feed. Nothing is lost if the line is of no use.
			return nil
		case err == io.EOF || errors.Is(err, io.ErrUnexpectedEOF):
			return fmt.Errorf("line %d: %w", number, errCutOff)
		case err != nil:
			return fmt.Errorf("line %d: %w", number, err)
		}
		if len(line) == 0 || line[0] == '#' {
			continue
		}
		name := metricName(line)
		add := into.adderFor(name)
		if add == nil {
			continue
		}
		if err := current.parse(line[len(name):]); err != nil {
			return fmt.Errorf("line %d: %s: %w", number, name, err)
		}
		if err := into.add(add, &current); err != nil {
			return fmt.Errorf("line %d: %s: %w", number, name, err)
		}
	}
}

func metricName(line []byte) []byte {
	for i, c := range line {
		if c == '{' || c == ' ' || c == '\t' {
			return line[:i]
		}
	}
	return line
}

// sample is one line's labels and value. Its slices point into the line.
type sample struct {
	labels []label
	value  float64
	at     model.Micros
}

type label struct{ name, value []byte }

// raw returns a label's value, which is only valid until the next line is read.
func (s *sample) raw(name string) []byte {
	for i := range s.labels {
		if string(s.labels[i].name) == name {
			return s.labels[i].value
		}
	}
	return nil
}

func (s *sample) label(name string) string { return string(s.raw(name)) }

func (s *sample) is(name string, values ...string) bool {
	found := s.raw(name)
	for _, value := range values {
		if string(found) == value {
			return true
		}
	}
	return false
}

// parse reads what follows the metric's name.
func (s *sample) parse(rest []byte) (err error) {
	s.labels, s.at = s.labels[:0], 0
	if rest = bytes.TrimLeft(rest, " \t"); len(rest) > 0 && rest[0] == '{' {
		if rest, err = s.parseLabels(rest[1:]); err != nil {
			return err
		}
	}
	rest, _, _ = bytes.Cut(rest, []byte("#")) // OpenMetrics puts an exemplar here.
	value, stamp := bytes.TrimSpace(rest), []byte(nil)
	if gap := bytes.IndexAny(value, " \t"); gap >= 0 {
		value, stamp = value[:gap], bytes.TrimSpace(value[gap:])
	}
	if s.value, err = strconv.ParseFloat(string(value), 64); err != nil {
		return errors.New("the value is not a number")
	}
	if len(stamp) > 0 {
		epoch, err := strconv.ParseFloat(string(stamp), 64)
		if err != nil {
			return errors.New("the timestamp is not a number")
		}
		s.at = epochTime(epoch)
	}
	return nil
}

func (s *sample) parseLabels(rest []byte) ([]byte, error) {
	for {
		if rest = bytes.TrimLeft(rest, ", \t"); len(rest) > 0 && rest[0] == '}' {
			return rest[1:], nil
		}
		name, after, found := bytes.Cut(rest, []byte("="))
		after = bytes.TrimLeft(after, " \t")
		if !found || len(after) == 0 || after[0] != '"' {
			return nil, errors.New(`a label is not of the form name="value"`)
		}
		var value []byte
		if value, rest, found = unquote(after[1:]); !found {
			return nil, errors.New("a label's value has no closing quote")
		}
		s.labels = append(s.labels, label{bytes.TrimRight(name, " \t"), value})
	}
}

// unquote reads up to the closing quote, and undoes escapes in place.
func unquote(text []byte) (value, rest []byte, closed bool) {
	length := 0
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '"' {
			return text[:length], text[i+1:], true
		}
		if c == '\\' && i+1 < len(text) {
			i++
			if c = text[i]; c == 'n' {
				c = '\n'
			}
		}
		text[length] = c
		length++
	}
	return nil, nil, false
}

// epochTime reads seconds or milliseconds since 1970. It returns zero for a time that no fact may carry.
func epochTime(epoch float64) model.Micros {
	for _, unit := range []float64{1e6, 1e3} {
		if micros := epoch * unit; micros >= float64(model.EarliestTime) && micros < float64(model.LatestTime) {
			return model.Micros(micros + 500).Floor(1000)
		}
	}
	return 0
}
