package model

import "fmt"

// Mistake is an error in what the user asked for, and no failure to answer. The command line exits with 2 for one.
type Mistake struct{ error }

// Mistakef formats a Mistake as fmt.Errorf does.
func Mistakef(format string, args ...any) error { return Mistake{fmt.Errorf(format, args...)} }
