package view

import (
	"io"
	"time"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
)

type billJSON struct {
	Month    model.Month `json:"month"`
	Cluster  string      `json:"cluster"`
	Currency string      `json:"currency"`
	Bill     string      `json:"bill"`
	// Source is none, typed, export, rate, estimate or statement.
	Source        model.BillSource        `json:"source"`
	Items         map[model.Driver]string `json:"items"`
	Closed        bool                    `json:"closed"`
	EstimatedFrom model.Month             `json:"estimated_from,omitempty"`
	Export        *exportedJSON           `json:"export,omitempty"`
}

type exportedJSON struct {
	Currency      string                    `json:"currency"`
	Total         string                    `json:"total"`
	Kinds         map[model.CostKind]string `json:"kinds"`
	Credits       string                    `json:"credits"`
	ExchangeRates map[model.Currency]string `json:"exchange_rates,omitempty"`
	Through       time.Time                 `json:"through"`
	Rows          int64                     `json:"rows"`
	Format        string                    `json:"format"`
	Files         []string                  `json:"files"`
	ResourceID    string                    `json:"resource_id,omitempty"`
	Imported      time.Time                 `json:"imported,omitzero"`
}

func amountsOf[Key comparable](amounts map[Key]decimal.Decimal, currency model.Currency) map[Key]string {
	texts := map[Key]string{}
	for key, amount := range amounts {
		texts[key] = amount.StringFixed(currency.Decimals())
	}
	return texts
}

func exportedOf(bill *model.ImportedBill) *exportedJSON {
	if bill == nil || bill.Forgotten {
		return nil
	}
	places := bill.Currency.Decimals()
	out := &exportedJSON{
		Currency: bill.Currency.Code(), Total: bill.Total().StringFixed(places), Kinds: amountsOf(bill.Kinds, bill.Currency),
		Credits: bill.Credits.StringFixed(places), ExchangeRates: map[model.Currency]string{}, Through: bill.Through.Time(),
		Rows: bill.Rows, Format: bill.Format, Files: append([]string{}, bill.Files...), ResourceID: bill.ResourceID,
	}
	for currency, rate := range bill.ExchangeRates {
		out.ExchangeRates[currency] = rate.String()
	}
	if bill.Imported != 0 {
		out.Imported = bill.Imported.Time()
	}
	return out
}

// BillsJSON writes each month's bill, and where it came from.
func BillsJSON(w io.Writer, bills []model.ListedBill) error {
	return writeRows(w, listOf(bills, func(b model.ListedBill) billJSON {
		if b.Source == "" {
			b.Source = "none"
		}
		return billJSON{
			Month: b.Month, Cluster: b.Cluster, Currency: b.Currency.Code(), Bill: b.Currency.Format(b.Amount), Source: b.Source,
			Items: amountsOf(b.Items, b.Currency), Closed: b.Closed, EstimatedFrom: b.EstimatedFrom, Export: exportedOf(b.Imported),
		}
	}))
}

// BillImportJSON writes what an import matched, and what it left out.
func BillImportJSON(w io.Writer, result *model.BillImport) error {
	type changeJSON struct {
		Month   model.Month       `json:"month"`
		Cluster string            `json:"cluster"`
		Outcome model.BillOutcome `json:"outcome"`
		Closed  bool              `json:"closed"`
		Typed   bool              `json:"typed"`
		Export  *exportedJSON     `json:"export,omitempty"`
		Before  *exportedJSON     `json:"before,omitempty"`
	}
	type leftOutJSON struct {
		Month    model.Month `json:"month"`
		What     string      `json:"what"`
		Cost     string      `json:"cost"`
		Currency string      `json:"currency"`
		Reason   string      `json:"reason"`
	}
	return writeJSON(w, struct {
		Rows     []changeJSON  `json:"rows"`
		LeftOut  []leftOutJSON `json:"left_out"`
		Files    int           `json:"files"`
		RowsRead int64         `json:"rows_read"`
	}{
		listOf(result.Changes, func(c model.BillChange) changeJSON {
			return changeJSON{c.Bill.Month, c.Bill.Cluster, c.Outcome, c.Closed, c.Typed, exportedOf(&c.Bill), exportedOf(c.Before)}
		}),
		listOf(result.LeftOut, func(c model.LeftOutCost) leftOutJSON {
			return leftOutJSON{c.Month, c.What, c.Amount.StringFixed(c.Currency.Decimals()), c.Currency.Code(), c.Reason}
		}),
		result.Files, result.Rows,
	})
}
