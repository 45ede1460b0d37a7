package closing

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Charges records in basis what pricing found, and returns the month's lines as a statement holds them.
func Charges(basis *model.Basis, priced *model.PricedMonth) []model.StatementLine {
	basis.Pricing, basis.Bill, basis.HasBill = priced.Pricing, priced.Bill, priced.HasBill
	basis.Hours, basis.UnmeteredHours = priced.Hours, priced.UnmeteredHours
	basis.Evidence, basis.CPUEvidence, basis.NoReads, basis.Pools = priced.Evidence, priced.CPUEvidence, priced.NoReads, priced.Pools
	basis.Config.Owners = basis.Config.Owners.TrimmedTo(priced.Namespaces)
	lines := make([]model.StatementLine, len(priced.Lines))
	for i, line := range priced.Lines {
		lines[i] = model.StatementLine{Line: line, Kind: model.ChargeLine, Account: account(&basis.Config, line.Team)}
	}
	return lines
}

func account(config *model.Config, team string) string {
	return cmp.Or(config.Teams[team].Account, config.Finance.DebitAccount)
}

// postingKey includes the account, so that a reversal goes where the charge went.
type postingKey struct {
	model.LineKey
	account string
}

// Correct appends to statement the lines that bring what has been posted for a month to its fresh charges.
// posting is Books.Posting of that month, with lines.
func Correct(statement *model.Statement, month model.Month, reason string, posting []*model.Statement, fresh []model.StatementLine) {
	differences := map[postingKey]*model.StatementLine{}
	difference := func(line *model.StatementLine) *model.StatementLine {
		key := postingKey{line.LineKey, line.Account}
		key.Month = statement.Month
		if differences[key] == nil {
			differences[key] = &model.StatementLine{
				Line: model.Line{LineKey: key.LineKey}, Kind: model.CorrectionLine, Account: line.Account, Amends: month, Reason: reason,
			}
		}
		differences[key].UnitPrice = line.UnitPrice
		return differences[key]
	}
	for _, earlier := range posting {
		for _, line := range earlier.Lines {
			if line.Amends == month || line.Kind == model.ChargeLine && earlier.Month == month {
				d := difference(&line)
				d.Quantity, d.Cost = d.Quantity.Sub(line.Quantity), d.Cost-line.Cost
			}
		}
	}
	for _, line := range fresh {
		d := difference(&line)
		d.Quantity, d.Cost = d.Quantity.Add(line.Quantity), d.Cost+line.Cost
	}
	for _, key := range slices.SortedFunc(maps.Keys(differences), func(a, b postingKey) int {
		return cmp.Or(a.Compare(b.LineKey), cmp.Compare(a.account, b.account))
	}) {
		if d := differences[key]; d.Cost != 0 || !d.Quantity.IsZero() {
			statement.Add(*d)
		}
	}
}

// Adjust appends to statement the transfers that no other has booked.
func (b *Books) Adjust(statement *model.Statement) {
	config := &statement.Config
	for _, a := range b.Adjustments {
		if a.Cancelled != 0 || b.BookedIn(a.ID) != nil {
			continue
		}
		if a.Currency.Code() != config.Currency.Code() {
			statement.Notes = append(statement.Notes, "Adjustment "+a.ID+" is in "+a.Currency.Code()+", so this statement leaves it unbooked.")
			continue
		}
		side := func(team string, cost model.Money) model.StatementLine {
			key := model.LineKey{
				Cluster: b.Cluster, Month: statement.Month, Team: team, CostCenter: config.Teams[team].CostCenter,
				Namespace: model.Adjusted, Driver: model.Adjusted,
			}
			return model.StatementLine{Line: model.Line{LineKey: key, Cost: cost}, Kind: model.AdjustmentLine, Account: account(config, team), Reason: a.Reason}
		}
		statement.Add(side(a.From, -a.Amount), side(a.To, a.Amount))
		statement.Adjustments = append(statement.Adjustments, a.ID)
	}
}
