package query

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/kubetoll/kubetoll/internal/model"
)

const maxAdjustmentText = 1000

// CheckAdjustment refuses a transfer that lacks a part, or has a text that no statement should hold.
func CheckAdjustment(adjustment *model.Adjustment, amount string) error {
	for _, flag := range [][2]string{{"from", adjustment.From}, {"to", adjustment.To}, {"amount", amount}, {"reason", adjustment.Reason}} {
		switch name, value := flag[0], flag[1]; {
		case strings.TrimSpace(value) == "":
			return model.Mistakef("give --%s", name)
		case !utf8.ValidString(value) || len(value) > maxAdjustmentText:
			return model.Mistakef("--%s: use at most %d bytes of UTF-8 text", name, maxAdjustmentText)
		}
	}
	// Whether 1,873 is ambiguous depends on the currency.
	if number, err := model.ParseAmount(amount); err != nil && !errors.Is(err, model.ErrAmbiguous) {
		return model.Mistakef("--amount: %w", err)
	} else if err == nil && !number.IsPositive() || strings.HasPrefix(strings.TrimSpace(amount), "-") {
		return model.Mistakef("--amount %s: give more than zero, and swap --from and --to for the other direction", amount)
	}
	if adjustment.From == adjustment.To {
		return model.Mistakef("--from and --to both name %q", adjustment.From)
	}
	return nil
}
