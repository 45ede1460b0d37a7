package store

import (
	"context"

	"github.com/kubetoll/kubetoll/internal/model"
)

func (s *Store) writeSpans(context.Context, []model.Batch) error       { return nil }
func (s *Store) writeScrapes(context.Context, []model.Batch) error     { return nil }
func (s *Store) writeInventories(context.Context, []model.Batch) error { return nil }

// Spans returns the spans that start in the interval.
func (s *Store) Spans(context.Context, string, model.Interval) ([]model.Span, error) { return nil, nil }

// SpansEnded returns the spans of watches that end in the interval.
func (s *Store) SpansEnded(context.Context, string, model.Interval) ([]model.Span, error) {
	return nil, nil
}

// Scrapes returns the apiserver scrapes of the interval, by time.
func (s *Store) Scrapes(context.Context, string, model.Interval) ([]model.Scrape, error) {
	return nil, nil
}

// LatestInventory returns the interval's last inventory that has counts, or nil.
func (s *Store) LatestInventory(context.Context, string, model.Interval) (*model.Inventory, error) {
	return nil, nil
}
