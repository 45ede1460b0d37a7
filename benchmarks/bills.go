package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/parquet-go/parquet-go"
	"github.com/shopspring/decimal"
)

// curRow has the columns of CUR 2.0 that an import reads, and a long one that it does not.
type curRow struct {
	Period      time.Time         `parquet:"bill_billing_period_start_date,timestamp(millisecond)"`
	Start       time.Time         `parquet:"line_item_usage_start_date,timestamp(millisecond)"`
	End         time.Time         `parquet:"line_item_usage_end_date,timestamp(millisecond)"`
	Type        string            `parquet:"line_item_line_item_type,dict"`
	Account     string            `parquet:"line_item_usage_account_id,dict"`
	Product     string            `parquet:"line_item_product_code,dict"`
	Usage       string            `parquet:"line_item_usage_type,dict"`
	Description string            `parquet:"line_item_line_item_description,dict"`
	Resource    string            `parquet:"line_item_resource_id"`
	Cost        float64           `parquet:"line_item_unblended_cost"`
	Currency    string            `parquet:"line_item_currency_code,dict"`
	Tags        map[string]string `parquet:"resource_tags"`
	Attributes  string            `parquet:"product,dict"`
}

const (
	billedClusters = 100
	billsConfig    = `clusters: {"eks-*": {}, lab: {bill: {match: [{tags: {role: control-plane}}]}}}`
)

// curRows gives March's hours in turn: each cluster's fee and logs, three machines that a rule picks, and machines that come and go.
// It returns what the control planes cost.
func curRows(count int, visit func(*curRow)) (total decimal.Decimal) {
	const hours, account = 744, "111122223333"
	perHour := (count + hours - 1) / hours
	row := curRow{Period: monthStart(), Type: "Usage", Account: account, Currency: "USD", Attributes: strings.Repeat("attribute=value ", 20)}
	for i := range count {
		hour, n := i/perHour, i%perHour
		row.Start = monthStart().Add(time.Duration(hour) * time.Hour)
		row.End, row.Tags = row.Start.Add(time.Hour), nil
		switch {
		case n < billedClusters:
			row.Product, row.Usage, row.Description, row.Cost = "AmazonEKS", "USE1-AmazonEKS-Hours:perCluster", "Amazon EKS cluster usage", 0.1
			row.Resource = fmt.Sprintf("arn:aws:eks:us-east-1:%s:cluster/eks-%d", account, n)
		case n < 2*billedClusters:
			row.Product, row.Usage, row.Description, row.Cost = "AmazonCloudWatch", "USE1-VendedLog-Bytes", "Vended log data ingested", 0.25
			row.Resource = fmt.Sprintf("arn:aws:logs:us-east-1:%s:log-group:/aws/eks/eks-%d/cluster", account, n-billedClusters)
		default:
			row.Product, row.Usage, row.Description, row.Cost = "AmazonEC2", fmt.Sprintf("BoxUsage:m%d.large", n%300), "On Demand Linux Instance Hour", 0.09
			row.Resource, row.Tags = fmt.Sprintf("i-%09d%08d", n, hour/6), map[string]string{"user_role": fmt.Sprint("pool-", n%500)}
			if n < 2*billedClusters+3 {
				row.Tags["user_role"] = "control-plane"
			}
		}
		if visit(&row); n < 2*billedClusters+3 {
			total = total.Add(decimal.NewFromFloat(row.Cost))
		}
	}
	return total
}

func (b *bench) writeCUR(path string, rows int) (total decimal.Decimal) {
	file, err := os.Create(path)
	b.must(err)
	if strings.HasSuffix(path, ".parquet") {
		w := parquet.NewGenericWriter[curRow](file, parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(500_000))
		total = curRows(rows, func(row *curRow) {
			_, err := w.Write([]curRow{*row})
			b.must(err)
		})
		b.must(errors.Join(w.Close(), file.Close()))
		return total
	}
	packed := gzip.NewWriter(file)
	text := bufio.NewWriterSize(packed, 1<<20)
	var names []string
	for _, field := range parquet.SchemaOf(curRow{}).Fields() {
		names = append(names, field.Name())
	}
	fmt.Fprintln(text, strings.Join(names, ","))
	total = curRows(rows, func(r *curRow) {
		fmt.Fprintf(text, `%s,%s,%s,%s,%s,%s,%s,%s,%s,%.10f,%s,"{""user_role"":""%s""}",%s`+"\n", r.Period.Format(time.RFC3339), r.Start.Format(time.RFC3339),
			r.End.Format(time.RFC3339), r.Type, r.Account, r.Product, r.Usage, r.Description, r.Resource, r.Cost, r.Currency, r.Tags["user_role"], r.Attributes)
	})
	b.must(errors.Join(text.Flush(), packed.Close(), file.Close()))
	return total
}

// billsSuite reads an export of ten million rows, and one of a tenth of that, to show that memory does not follow the rows.
func billsSuite(b *bench) {
	cli := b.startEngine().kubetoll()
	config := cli.File("kubetoll.yaml", billsConfig)
	for _, name := range []string{"cur.csv.gz", "cur.parquet"} {
		for _, rows := range []int{b.sized(1_000_000), b.sized(10_000_000)} {
			path := filepath.Join(b.TempDir(), name)
			want := b.writeCUR(path, rows)
			used := b.measure(cli.Command("bills", "import", path, "--force", "--config", config))
			var listed struct {
				Rows []struct{ Bill decimal.Decimal }
			}
			b.must(json.Unmarshal([]byte(cli.Run("bills", "--format", "json")), &listed))
			got := decimal.Zero
			for _, row := range listed.Rows {
				got = got.Add(row.Bill)
			}
			if !got.Equal(want) {
				b.Fatalf("the bills come to %s, not %s", got, want)
			}
			show(fmt.Sprintf("%s, %d rows", name, rows), "%6.1f s, %6.1f CPU-s, %8.0f rows/CPU-s, %4.0f MB", used.wall, used.cpu, float64(rows)/used.cpu, used.peakMB)
			b.must(os.Remove(path))
		}
	}
}
