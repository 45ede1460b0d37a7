// Package query reads what a user asks for, from the text of flags or parameters. What it refuses is a model.Mistake.
package query

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/export"
)

// Month reads one month.
func Month(text string) (model.Month, error) {
	month, err := model.ParseMonth(text)
	if err != nil {
		return "", model.Mistakef("%w", err)
	}
	return month, nil
}

// Dimensions reads a grouping. A name may have hyphens for its underscores.
func Dimensions(names []string) ([]model.Dimension, error) {
	var dimensions []model.Dimension
	for _, name := range names {
		dimension, err := model.ParseDimension(strings.ReplaceAll(strings.TrimSpace(name), "-", "_"))
		if err != nil {
			return nil, model.Mistakef("--by: %w", err)
		}
		if !slices.Contains(dimensions, dimension) {
			dimensions = append(dimensions, dimension)
		}
	}
	return dimensions, nil
}

// Kinds reads the names of kinds of finding.
func Kinds(names []string) (kinds []model.FindingKind, err error) {
	for _, name := range names {
		if !slices.Contains(KindNames(), name) {
			return nil, model.Mistakef("--kind %.70q: use %s", name, strings.Join(KindNames(), ", "))
		}
		kinds = append(kinds, model.FindingKind(name))
	}
	return kinds, nil
}

// KindNames lists what Kinds accepts.
func KindNames() (names []string) {
	for _, kind := range model.FindingKinds() {
		names = append(names, string(kind))
	}
	return names
}

// Closing reads the month to close, which may be left out, and the earlier ones to amend.
func Closing(args, amend []string) (month model.Month, amended []model.Month, err error) {
	if len(args)+len(amend) == 0 {
		return "", nil, model.Mistakef("name the month to close, such as 2026-11")
	}
	if len(args) > 0 {
		if month, err = Month(args[0]); err != nil {
			return "", nil, err
		}
	}
	for _, text := range amend {
		earlier, err := model.ParseMonth(text)
		if err != nil {
			return "", nil, model.Mistakef("--amend: %w", err)
		}
		if month != "" && earlier >= month {
			return "", nil, model.Mistakef("--amend %s: the statement of %s corrects only earlier months", earlier, month)
		}
		amended = append(amended, earlier)
	}
	return month, slices.Compact(slices.Sorted(slices.Values(amended))), nil
}

// Planned reads a count, rate or size of a planned cluster.
func Planned(input model.SizeInput, text string) (float64, error) {
	value, err := strconv.ParseFloat(text, 64)
	if bytes, bytesErr := humanize.ParseBytes(text); input == model.DataSize && bytesErr == nil {
		value, err = float64(bytes), nil
	}
	if err != nil || !(value >= 0 && value <= 1e15) {
		return 0, errors.New("give a number from 0 to 10^15")
	}
	return value, nil
}

// FormatOfFile tells an export's format by its name.
func FormatOfFile(name string) model.ExportFormat {
	// The longer endings of journal and focus come after csv's.
	for _, format := range slices.Backward(model.ExportFormats()) {
		if strings.HasSuffix(strings.ToLower(name), export.Extension(format)) {
			return format
		}
	}
	return model.CSV
}
