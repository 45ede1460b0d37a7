package model

import "fmt"

// Mistake is an error in what the user asked for, and no failure to answer. The command line exits with 2 for one.
type Mistake struct{ error }

// Mistakef formats a Mistake as fmt.Errorf does.
func Mistakef(format string, args ...any) error { return Mistake{fmt.Errorf(format, args...)} }

// Unwrap gives the cause.
func (m Mistake) Unwrap() error { return m.error }

// Absent is the error for a sound question about something that is not there. Its text is meant for whoever asked.
type Absent struct{ error }

// Absentf formats an Absent as fmt.Errorf does.
func Absentf(format string, args ...any) error { return Absent{fmt.Errorf(format, args...)} }

// Unanswerable is the error for a sound question that the data gives no one answer to. Its text is meant for whoever asked.
type Unanswerable struct{ error }

// Unanswerablef formats an Unanswerable as fmt.Errorf does.
func Unanswerablef(format string, args ...any) error {
	return Unanswerable{fmt.Errorf(format, args...)}
}
