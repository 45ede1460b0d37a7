// Package ask defines each question once, for the command line and the API: its flags, which are also a route's
// parameters, how it is answered, and the formats of the answer.
package ask

import (
	"context"
	"io"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Question is asked once: its flags are declared and set, then checked, and then it is answered.
type Question[Answer any] interface {
	Declare(*Flags)
	// Check refuses, with a model.Mistake, what is wrong whatever the store holds.
	Check() error
	// Answer must not change what the source returns, which may be shared.
	Answer(context.Context, access.Source, *model.Config) (Answer, error)
	// Formats are those for programs. The command line adds its tables.
	Formats() []Format[Answer]
}

// Format is one way to write an answer.
type Format[Answer any] struct {
	Name, ContentType string
	Write             func(io.Writer, *Answer) error
}

// The content types of formats.
const (
	JSONType = "application/json"
	CSVType  = "text/csv; charset=utf-8"
	YAMLType = "application/yaml"
)

func asJSON[Answer any](write func(io.Writer, *Answer) error) Format[Answer] {
	return Format[Answer]{"json", JSONType, write}
}

// onlyJSON suits a writer that takes its answer by value.
func onlyJSON[Answer any](write func(io.Writer, Answer) error) []Format[Answer] {
	return []Format[Answer]{asJSON(func(w io.Writer, answer *Answer) error { return write(w, *answer) })}
}

// FormatNames lists a question's formats.
func FormatNames[Answer any](question Question[Answer]) (names []string) {
	for _, format := range question.Formats() {
		names = append(names, format.Name)
	}
	return names
}
