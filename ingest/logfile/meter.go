package logfile

import (
	"errors"
	"fmt"
	"io"
)

// Real logs shrink some 10 to 100 times. The allowances let any single event through.
const (
	// Data that yields no event may unpack to barrenBytes, or to barrenRatio times its size.
	barrenBytes = 80 << 20
	barrenRatio = 200
	// Each line or record in it weighs recordBytes more, since short ones are slow to pass.
	recordBytes = 64
	// Any data may unpack to expansionBytes, or to expansionRatio times its size.
	expansionBytes = 256 << 20
	expansionRatio = 5000
)

// meter counts an input's bytes as they come, and after each layer, to stop a decompression bomb.
type meter struct {
	source io.Reader
	// sourceErr tells a failure to read from damage in what was read.
	sourceErr error
	now       levels
	// atEvent is the reading at the last event, and events and handled are the Parser's counts then.
	atEvent         levels
	events, handled int64
}

// levels holds the source's count, and then that of each layer's input.
type levels [maxLayers + 2]int64

func (m *meter) Read(buffer []byte) (int, error) {
	n, err := m.source.Read(buffer)
	m.now[0] += int64(n)
	if err != nil && err != io.EOF { // A wrapped EOF is a failure.
		m.sourceErr = err
	}
	return n, err
}

// metered is the input of a layer. All members of an archive add to the same level.
type metered struct {
	parser *Parser
	source io.Reader
	name   string
	level  int
}

func (r *metered) Read(buffer []byte) (int, error) {
	p := r.parser
	if p.stop(p.ctx.Err()); p.err != nil {
		return 0, p.err
	}
	n, err := r.source.Read(buffer)
	if p.meter.sourceErr != nil {
		p.stop(Problem{r.name, p.meter.sourceErr})
	} else if excess := p.meter.add(r.level, n, p.summary.Events, p.handled, p.Options.MaxBytes); excess != nil {
		p.stop(Problem{r.name, fmt.Errorf("%w: %w", ErrTooLarge, excess)})
	}
	if p.err != nil {
		return n, p.err
	}
	return n, err
}

func (m *meter) add(level, bytes int, events, handled, maxBytes int64) error {
	if events != m.events {
		m.atEvent, m.events, m.handled = m.now, events, handled
	}
	m.now[level] += int64(bytes)
	total, barren := m.now[level], m.now[level]-m.atEvent[level]
	switch {
	case maxBytes > 0 && total > maxBytes:
		return fmt.Errorf("it unpacks to more than %d bytes", maxBytes)
	case barren+recordBytes*(handled-m.handled) > barrenBytes && barren > barrenRatio*(m.now[0]-m.atEvent[0]),
		total > expansionBytes && total > expansionRatio*m.now[0]:
		return errors.New("it unpacks like a decompression bomb; if you trust it, unpack it into `kubetoll import -`")
	}
	return nil
}
