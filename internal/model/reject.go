package model

// Reject names input that could not be read. It never quotes the input, which may hold a secret.
type Reject struct {
	// Place is a file and line, or a batch and index.
	Place  string
	Reason string
}
