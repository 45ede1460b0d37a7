package model

import (
	"iter"
	"strings"
)

// Text stands for a string in some Texts. Zero is the empty string.
type Text uint32

const textOverheadBytes = 64

// Texts numbers distinct strings. The zero Texts holds only the empty one.
type Texts struct {
	numbers map[string]Text
	all     []string
	bytes   int
}

// Of returns a string's number. It keeps a copy, since the string may be part of a large buffer.
func (t *Texts) Of(text string) Text {
	number, known := t.Find(text)
	if !known {
		if t.numbers == nil {
			t.numbers = map[string]Text{}
		}
		text = strings.Clone(text)
		t.all, t.bytes = append(t.all, text), t.bytes+len(text)+textOverheadBytes
		number = Text(len(t.all))
		t.numbers[text] = number
	}
	return number
}

// Find returns a string's number, if it has one.
func (t *Texts) Find(text string) (number Text, known bool) {
	number, known = t.numbers[text]
	return number, known || text == ""
}

// At is the inverse of Of.
func (t *Texts) At(number Text) string {
	if number == 0 {
		return ""
	}
	return t.all[number-1]
}

// Bytes is about the memory that the texts take.
func (t *Texts) Bytes() int { return t.bytes }

// Len is above every number so far.
func (t *Texts) Len() int { return len(t.all) + 1 }

// UsageRow is a Usage with numbers for its strings. A large cluster's hour has a million of them.
type UsageRow struct {
	Quarter                    Micros
	Namespace, Subject, Groups Text
	Component, User, Client    Text
	Verb, Resource             Text
	TargetNamespace, Cause     Text
	Evidence                   Text
	// Caller is zero if it is User.
	Caller Text
	Quantities
}

// UsageRows is usage that is made while it is read, which can be done once. The row is reused, and Texts may grow meanwhile.
type UsageRows struct {
	Texts *Texts
	Rows  iter.Seq[*UsageRow]
	// CPUFit and Scans may be nil. They are filled once the rows have been read.
	CPUFit *CPUFit
	Scans  *[]Scan
}

// RowsOf gives usage as rows.
func RowsOf(usage []Usage) UsageRows {
	t := &Texts{}
	return UsageRows{Texts: t, Rows: func(yield func(*UsageRow) bool) {
		for _, u := range usage {
			row := UsageRow{
				u.Quarter, t.Of(u.Namespace), t.Of(u.Subject), t.Of(u.Groups), t.Of(u.Component), t.Of(u.User), t.Of(u.Client),
				t.Of(u.Verb), t.Of(u.Resource), t.Of(u.TargetNamespace), t.Of(u.Cause), t.Of(string(u.Evidence)), t.Of(u.Caller), u.Quantities,
			}
			if !yield(&row) {
				return
			}
		}
	}}
}

// Collect is the inverse of RowsOf.
func (u UsageRows) Collect() (usage []Usage) {
	t := u.Texts
	for r := range u.Rows {
		usage = append(usage, Usage{
			r.Quarter, Payer{t.At(r.Namespace), t.At(r.Subject), t.At(r.Groups)}, t.At(r.Component), t.At(r.User), t.At(r.Client),
			t.At(r.Verb), t.At(r.Resource), t.At(r.TargetNamespace), t.At(r.Cause), Evidence(t.At(r.Evidence)), t.At(r.Caller), r.Quantities,
		})
	}
	return usage
}
