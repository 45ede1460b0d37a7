package invoice

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kubetoll/kubetoll/internal/model"
)

type inMemory struct{ *bytes.Reader }

func (inMemory) Close() error { return nil }

func fileOf(name, content string) File {
	return File{Name: name, Size: int64(len(content)), Open: func() (Content, error) { return inMemory{bytes.NewReader([]byte(content))}, nil }}
}

func sample(t testing.TB, name string) string {
	content, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// fleet has the clusters of the samples.
func fleet() *Books {
	matching := func(rule model.BillMatch) model.Cluster {
		return model.Cluster{Bill: model.Bill{Match: []model.BillMatch{rule}}}
	}
	return &Books{WithData: []string{"prod"}, Config: &model.Config{Clusters: map[string]model.Cluster{
		"lab":  matching(model.BillMatch{Tags: map[string]string{"node-role": "control-*"}}),
		"shop": matching(model.BillMatch{Account: "retail", Meter: "Log Storage*"}),
		"East": matching(model.BillMatch{ResourceID: "*/workspaces/East-Audit"}),
	}}}
}

func attempt(t testing.TB, books *Books, files ...File) (model.BillImport, error) {
	export, err := Read(t.Context(), files, books.Config, func(int) {})
	if err != nil {
		return model.BillImport{}, err
	}
	return export.Bills(books, false)
}

// imported stores the bills in the books, as the service does.
func imported(t testing.TB, books *Books, files ...File) model.BillImport {
	t.Helper()
	result, err := attempt(t, books, files...)
	if err != nil {
		t.Fatal(err)
	}
	books.Stored = slices.Clone(books.Stored)
	for _, change := range result.Changes {
		if change.Outcome != model.BillKept {
			books.Stored = append(slices.DeleteFunc(books.Stored, func(b model.ImportedBill) bool { return b.Key() == change.Bill.Key() }), change.Bill)
		}
	}
	books.Stored = slices.DeleteFunc(books.Stored, func(b model.ImportedBill) bool { return b.Forgotten })
	return result
}

// totals gives a line for each change and each cost that is left out.
func totals(result model.BillImport) (lines []string) {
	for _, c := range result.Changes {
		lines = append(lines, fmt.Sprint(c.Bill.Month, " ", c.Bill.Cluster, " ", c.Bill.Total(), " ", c.Outcome))
	}
	for _, c := range result.LeftOut {
		lines = append(lines, fmt.Sprint("left out ", c.What, " ", c.Amount))
	}
	return lines
}

func details(result model.BillImport) (lines []string) {
	for _, c := range result.Changes {
		line := fmt.Sprint(c.Bill.Month, " ", c.Bill.Cluster, ":")
		for _, kind := range slices.Sorted(maps.Keys(c.Bill.Kinds)) {
			line += fmt.Sprint(" ", kind, " ", c.Bill.Kinds[kind], ",")
		}
		lines = append(lines, fmt.Sprint(line, " credits ", c.Bill.Credits, ", rest ", c.Bill.Rest, ", ", c.Bill.Items, ", short ", c.Bill.StopsShort(c.Bill.Month)))
	}
	return append(lines, totals(result)[len(lines):]...)
}

func expect(t testing.TB, what string, got []string, want ...string) {
	t.Helper()
	if difference := cmp.Diff(want, got); difference != "" {
		t.Errorf("%s (-want +got):\n%s", what, difference)
	}
}

const curHeader = "bill_billing_period_start_date,line_item_usage_start_date,line_item_usage_end_date,line_item_line_item_type," +
	"line_item_product_code,line_item_usage_type,line_item_resource_id,line_item_unblended_cost,line_item_currency_code,line_item_usage_account_id\n"

func arn(account, name string) string { return "arn:aws:eks:us-east-1:" + account + ":cluster/" + name }

// daily has a row for each of some days of March 2025.
func daily(first, last int, cells string) string {
	var rows strings.Builder
	for day := first; day <= last; day++ {
		start := time.Date(2025, 3, day, 0, 0, 0, 0, time.UTC)
		fmt.Fprintf(&rows, "2025-03-01T00:00:00Z,%s,%s,Usage,%s\n", start.Format(time.RFC3339), start.AddDate(0, 0, 1).Format(time.RFC3339), cells)
	}
	return rows.String()
}

func fees(first, last int, resource, cost string) string {
	return daily(first, last, "AmazonEKS,USE1-AmazonEKS-Hours:perCluster,"+resource+","+cost+",USD,1")
}

func cur(name string, rows ...string) File { return fileOf(name, curHeader+strings.Join(rows, "")) }
