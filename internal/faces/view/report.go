package view

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/export"
)

// reportField is a column of a report in CSV and JSON.
type reportField struct {
	name string
	// quoted fields are strings in JSON, and the others numbers.
	quoted bool
	value  func(*model.ReportRow) string
}

// firstDrivers is how many drivers stand before the share and cost. Later ones end the row, so that no column of CSV moves.
const firstDrivers = 6

// figureFields are the columns that follow the dimensions.
func figureFields(report *model.Report) (fields, later []reportField) {
	money := func(name string, value func(*model.ReportRow) model.Money) reportField {
		return reportField{name, true, func(row *model.ReportRow) string { return report.Currency.Format(value(row)) }}
	}
	for d, spec := range model.DriverTable() {
		field := reportField{spec.Field, false, func(row *model.ReportRow) string { return spec.InUnits(row.Amounts()[d]).String() }}
		if d < firstDrivers {
			fields = append(fields, field)
		} else {
			later = append(later, field)
		}
	}
	fields = append(fields,
		reportField{"share", false, func(row *model.ReportRow) string { return strconv.FormatFloat(row.Share, 'f', 6, 64) }},
		money("cost", func(row *model.ReportRow) model.Money { return row.Cost }))
	if report.HasForecast {
		fields = append(fields, money("forecast", func(row *model.ReportRow) model.Money { return row.Forecast }))
	}
	if report.HasPrevious {
		fields = append(fields, money("previous", func(row *model.ReportRow) model.Money { return row.Previous }),
			money("change", func(row *model.ReportRow) model.Money { return report.Change(row) }))
	}
	if report.Compared {
		later = append(later, money("at_previous_prices", func(row *model.ReportRow) model.Money { return row.AtPreviousPrices }),
			money("usage_change", (*model.ReportRow).UsageChange))
	}
	if report.HasPosted {
		later = append(later, money("unposted", (*model.ReportRow).Unposted),
			money("corrections", func(row *model.ReportRow) model.Money { return row.Corrections }),
			money("adjustments", func(row *model.ReportRow) model.Money { return row.Adjustments }),
			money("posted", func(row *model.ReportRow) model.Money { return row.Posted }))
	}
	return fields, later
}

// ReportCSV writes a row to a line, under a header.
func ReportCSV(w io.Writer, report *model.Report) error {
	figures, later := figureFields(report)
	currency := reportField{name: "currency", value: func(*model.ReportRow) string { return report.Currency.Code() }}
	out, figures := csv.NewWriter(w), slices.Concat(figures, []reportField{currency}, later)
	var record []string
	for _, dimension := range report.By {
		record = append(record, string(dimension))
	}
	for _, field := range figures {
		record = append(record, field.name)
	}
	err := out.Write(record)
	for i := 0; i < len(report.Rows) && err == nil; i++ {
		record = record[:0]
		for _, value := range report.Rows[i].Values {
			record = append(record, export.CSVText(value))
		}
		for _, field := range figures {
			record = append(record, field.value(&report.Rows[i]))
		}
		err = out.Write(record)
	}
	out.Flush()
	return out.Error()
}

// monthJSON describes one cluster's month behind a report.
type monthJSON struct {
	Cluster        string             `json:"cluster"`
	Month          model.Month        `json:"month"`
	Closed         bool               `json:"closed"`
	Pricing        model.Pricing      `json:"pricing"`
	Bill           string             `json:"bill,omitempty"`
	Charged        string             `json:"charged"`
	Recovery       string             `json:"recovery,omitempty"`
	Hours          int                `json:"hours"`
	UnmeteredHours int                `json:"unmetered_hours"`
	Evidence       model.ByteEvidence `json:"evidence"`
	CPUEvidence    cpuEvidenceJSON    `json:"cpu_evidence"`
	methodJSON
	EstimatedFrom model.Month `json:"estimated_from,omitempty"`
}

// cpuEvidenceJSON is CPU seconds by how they are known.
type cpuEvidenceJSON struct {
	Calibrated json.Number `json:"calibrated"`
	Modelled   json.Number `json:"modelled"`
}

func newCPUEvidenceJSON(e model.CPUEvidence) cpuEvidenceJSON {
	return cpuEvidenceJSON{cpuSeconds(e.Calibrated), cpuSeconds(e.Modelled)}
}

func cpuSeconds(micros int64) json.Number {
	return json.Number(model.CPUDriver.Spec().InUnits(micros).String())
}

// methodJSON says how a bill is divided into pools. A rate card has no weights.
type methodJSON struct {
	Method  string          `json:"method"`
	Weights model.PerDriver `json:"weights,omitempty"`
}

func newMethodJSON(pricing model.Pricing, pools model.Pools) methodJSON {
	if pricing == model.RateCard {
		return methodJSON{Method: string(pricing)}
	}
	return methodJSON{string(pools.Method), pools.Weights}
}

// ReportJSON writes a row to a line. It lays the rows out itself, since their keys depend on the grouping.
func ReportJSON(w io.Writer, report *model.Report) error {
	if shape, probing := w.(*Shape); probing {
		shape.Type = reportShape()
		return nil
	}
	out, figures := bufio.NewWriter(w), slices.Concat(figureFields(report))
	// The writer keeps its first error, and Flush returns it.
	write := func(text string) { _, _ = out.WriteString(text) }
	writeRow := func(row *model.ReportRow) {
		members := make([]string, 0, len(row.Values)+len(figures))
		for i, value := range row.Values {
			members = append(members, `"`+string(report.By[i])+`": `+jsonString(value))
		}
		for _, field := range figures {
			value := field.value(row)
			if field.quoted {
				value = `"` + value + `"`
			}
			members = append(members, `"`+field.name+`": `+value)
		}
		write("{" + strings.Join(members, ", ") + "}")
	}
	write("{\n  \"rows\": [")
	for i := range report.Rows {
		if i > 0 {
			write(",")
		}
		write("\n    ")
		writeRow(&report.Rows[i])
	}
	if len(report.Rows) > 0 {
		write("\n  ")
	}
	write("],\n  \"total\": ")
	writeRow(&report.Total)

	about := aboutReportJSON{Currency: report.Currency.Code(), Months: monthsJSON(report.Months), Notes: append([]string{}, report.Notes...)}
	if report.Period != (model.Interval{}) {
		about.From, about.To = report.Period.From.Time(), report.Period.To.Time()
	}
	if about.Estimated = report.Estimated; report.HasPrevious {
		about.PreviousFrom, about.PreviousTo = report.Before.From.Time(), report.Before.To.Time()
	}
	rest, err := json.MarshalIndent(about, "", "  ")
	if err != nil {
		return err
	}
	write("," + string(rest[1:]) + "\n")
	return out.Flush()
}

// aboutReportJSON follows a report's rows and total.
type aboutReportJSON struct {
	Currency string      `json:"currency"`
	From     time.Time   `json:"from,omitzero"`
	To       time.Time   `json:"to,omitzero"`
	Months   []monthJSON `json:"months"`
	Notes    []string    `json:"notes"`
	// Estimated is set if an invoice has not come, and the last one stands in.
	Estimated    bool      `json:"estimated,omitempty"`
	PreviousFrom time.Time `json:"previous_from,omitzero"`
	PreviousTo   time.Time `json:"previous_to,omitzero"`
}

func monthsJSON(months []model.ReportMonth) []monthJSON {
	all := make([]monthJSON, len(months))
	for i, m := range months {
		all[i] = monthJSON{
			Cluster: m.Cluster, Month: m.Month, Closed: m.Closed, Pricing: m.Pricing, Charged: m.Currency.Format(m.Charged()),
			Hours: m.Hours, UnmeteredHours: m.UnmeteredHours, Evidence: m.Evidence,
			CPUEvidence: newCPUEvidenceJSON(m.CPUEvidence), methodJSON: newMethodJSON(m.Pricing, m.Pools), EstimatedFrom: m.EstimatedFrom,
		}
		if m.HasBill {
			all[i].Bill = m.Currency.Format(m.Bill)
		}
		if m.HasBill && m.Pricing == model.RateCard {
			all[i].Recovery = m.Currency.Format(m.Charged() - m.Bill)
		}
	}
	return all
}
