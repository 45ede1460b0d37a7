package audit

import "github.com/kubetoll/kubetoll/ingest/internal/jsonscan"

// body is the little that is taken from a logged object. Clients write bodies, so a field of an
// unexpected type is passed over and is no error.
type body struct {
	name, ownerKind, ownerName []byte
	size                       uint32
	// dryRun is set by DeleteOptions, which client-go sends as the body.
	dryRun bool
}

func (b *body) scan(c *jsonscan.Cursor) {
	afterColon := c.At
	first := c.Peek()
	start := c.At
	if first == '{' {
		b.scanObject(c)
	} else {
		c.Skip()
	}
	switch {
	case c.Err != nil, first == 'n':
	case start > afterColon:
		// The log was reformatted, which must not make its bodies larger.
		b.size = uint32(jsonscan.CompactLen(c.Data[start:c.At]))
	default:
		b.size = uint32(c.At - start)
	}
}

func (b *body) scanObject(c *jsonscan.Cursor) {
	for more := c.Object(); more; more = c.NextMember() {
		switch key := c.Key(); {
		case string(key) == "metadata" && c.Peek() == '{':
			b.scanMetadata(c)
		case string(key) == "dryRun" && c.Peek() == '[':
			if b.dryRun = c.Array(); b.dryRun {
				c.Leave()
			}
		default:
			c.Skip()
		}
	}
}

func (b *body) scanMetadata(c *jsonscan.Cursor) {
	for more := c.Object(); more; more = c.NextMember() {
		switch key := c.Key(); {
		case string(key) == "name":
			b.name = c.TextOrSkip()
		case string(key) == "ownerReferences" && c.Peek() == '[':
			for more := c.Array(); more; more = c.NextElement() {
				b.scanOwner(c)
			}
		default:
			c.Skip()
		}
	}
}

func (b *body) scanOwner(c *jsonscan.Cursor) {
	if c.Peek() != '{' {
		c.Skip()
		return
	}
	var kind, name []byte
	controller := false
	for more := c.Object(); more; more = c.NextMember() {
		switch string(c.Key()) {
		case "kind":
			kind = c.TextOrSkip()
		case "name":
			name = c.TextOrSkip()
		case "controller":
			controller = string(c.Skip()) == "true"
		default:
			c.Skip()
		}
	}
	if controller && len(b.ownerName) == 0 {
		b.ownerKind, b.ownerName = kind, name
	}
}
