package closing

import (
	"fmt"
	"maps"
	"testing"

	"github.com/shopspring/decimal"
	"pgregory.net/rapid"

	"github.com/kubetoll/kubetoll/internal/model"
)

func drawCharges(t *rapid.T, month model.Month) (lines []model.StatementLine) {
	for _, n := range rapid.SliceOfDistinct(rapid.IntRange(0, 11), rapid.ID).Draw(t, "keys") {
		lines = append(lines, model.StatementLine{Kind: model.ChargeLine, Account: fmt.Sprint(n % 2), Line: model.Line{
			LineKey:  model.LineKey{Month: month, Team: fmt.Sprint(n / 4), Namespace: fmt.Sprint(n / 2 % 2)},
			Quantity: decimal.New(rapid.Int64Range(0, 2).Draw(t, "quantity"), 0), Cost: model.Money(rapid.IntRange(0, 2).Draw(t, "cost")),
		}})
	}
	return lines
}

func addUp(sums map[string][2]int64, line model.StatementLine) {
	key := line.Team + line.Namespace + line.Account
	if sums[key] = [2]int64{sums[key][0] + int64(line.Cost), sums[key][1] + line.Quantity.IntPart()}; sums[key] == [2]int64{} {
		delete(sums, key)
	}
}

func TestCorrectionsBringEachMonthToItsLatestCharges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var books Books
		latest := map[model.Month][]model.StatementLine{}
		for _, month := range rapid.Permutation([]model.Month{"2025-01", "2025-02", "2025-03", "2025-04", "2025-05"}).Draw(t, "order") {
			statement := model.Statement{Basis: model.Basis{Month: month}}
			latest[month] = drawCharges(t, month)
			statement.Add(latest[month]...)
			for _, earlier := range books.Months() {
				if earlier < month && rapid.Bool().Draw(t, "changed") {
					latest[earlier] = drawCharges(t, earlier)
					statement.Revisions = append(statement.Revisions, model.Basis{Month: earlier})
					Correct(&statement, earlier, "late data", books.Posting(earlier), latest[earlier])
				}
			}
			books.Statements = append(books.Statements, statement)
		}
		for month, lines := range latest {
			want, got := map[string][2]int64{}, map[string][2]int64{}
			for _, line := range lines {
				addUp(want, line)
			}
			for _, statement := range books.Statements {
				for _, line := range statement.Lines {
					if line.Amends == month || line.Amends == "" && line.Month == month {
						addUp(got, line)
					}
				}
			}
			if !maps.Equal(got, want) {
				t.Fatalf("%s is posted as %v, not %v", month, got, want)
			}
		}
	})
}
