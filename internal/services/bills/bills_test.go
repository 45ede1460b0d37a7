package bills_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/rules/invoice"
	"github.com/kubetoll/kubetoll/internal/services/bills"
	"github.com/kubetoll/kubetoll/internal/services/finance"
	"github.com/kubetoll/kubetoll/internal/services/servicetest"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
)

// export has so many days of a month of 2025.
func export(month, days int, fee, logs string) string {
	text := "line_item_usage_start_date,line_item_product_code,line_item_usage_type,line_item_resource_id,line_item_unblended_cost\n"
	for day := 1; day <= days; day++ {
		text += fmt.Sprintf("2025-%02[1]d-%02[2]d,AmazonEKS,USE1-AmazonEKS-Hours:perCluster,arn:aws:eks:us-east-1:1:cluster/prod,%[3]s\n"+
			"2025-%02[1]d-%02[2]d,AmazonCloudWatch,USE1-VendedLog-Bytes,/aws/eks/prod/cluster,%[4]s\n", month, day, fee, logs)
	}
	return text
}

func TestAQuarterOfExports(t *testing.T) {
	t.Parallel()
	r := servicetest.New(t, script.Instant("2025-04-10 00:00"))
	configure := func(bill model.Bill) {
		r.Config.Set(servicetest.CentConfig(servicetest.WithBill(bill)))
		r.Must(r.Config.ReloadBills(t.Context()))
		r.Must(r.Config.Save(t.Context()))
	}
	hourly := model.Bill{PerHour: new(decimal.New(1, -1))}
	configure(hourly)
	for _, day := range []string{"2025-01-14 09:00", "2025-02-14 09:00"} {
		requests := script.CallsBy("ops", day, 10)
		for i := range requests {
			requests[i].LoggedBytes = 1000
		}
		r.Write(requests)
	}
	r.Settle()
	load := func(text string) error {
		path := filepath.Join(t.TempDir(), "cur.csv")
		r.Must(os.WriteFile(path, []byte(text), 0o600))
		files, err := invoice.LocalFiles([]string{filepath.Dir(path)})
		r.Must(err)
		_, err = r.Bills.Import(t.Context(), files, bills.Options{})
		return err
	}
	listed := func(want ...string) {
		t.Helper()
		all, err := r.Bills.List(t.Context(), model.Months{}, "")
		r.Must(err)
		var got []string
		for _, b := range all {
			got = append(got, fmt.Sprint(b.Month, " ", b.Currency.Format(b.Amount), " ", b.Source))
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	const januarysCost = "SELECT toString(sum(cost)) FROM charges WHERE toString(month) LIKE '2025-01%'"

	r.Must(load(export(1, 20, "2.4", "10")))
	listed("2025-01 248.00 export", "2025-02 67.20 rate")
	if _, err := r.Finance.Close(t.Context(), finance.CloseRequest{Month: "2025-01"}); err == nil || !strings.Contains(err.Error(), "export ends on 2025-01-20") {
		t.Errorf("closing on part of an export: %v", err)
	}
	r.Must(load(export(1, 31, "2.4", "10")))
	r.Expect(januarysCost, "384.4")
	if err := load(export(1, 31, "9", "9") + "2025-01-31,AmazonS3,Requests,,?\n"); err == nil || !strings.Contains(err.Error(), "line 64") {
		t.Errorf("a damaged row gives %v", err)
	}
	r.Expect(januarysCost, "384.4")

	r.CloseMonth("2025-01")
	r.Must(load(export(1, 31, "2.4", "9")))
	r.Must(load(export(2, 28, "2.4", "1")))
	r.Must(load(export(3, 31, "1", "0")))
	listed("2025-01 384.40 statement", "2025-02 95.20 export", "2025-03 31.00 export")
	r.CloseMonth("2025-02")
	r.Expect("SELECT toString(sum(cost)) FROM statements", "448.6")

	hourly.Months = map[model.Month]decimal.Decimal{"2025-03": decimal.New(50, 0)}
	configure(hourly)
	march, err := r.Bills.List(t.Context(), model.Months{First: "2025-03", Last: "2025-03"}, "prod")
	if err != nil || len(march) != 1 || march[0].Source != model.TypedBill || march[0].Amount != 5000 || march[0].Imported == nil {
		t.Errorf("a typed amount gives %+v, %v", march, err)
	}
	listed("2025-01 384.40 statement", "2025-02 95.20 statement", "2025-03 50.00 typed")
	_, err = r.Bills.Forget(t.Context(), model.ClusterMonth{Cluster: "prod", Month: "2025-03"})
	r.Must(err)
	listed("2025-01 384.40 statement", "2025-02 95.20 statement")
}
