package invoice

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"pgregory.net/rapid"

	"github.com/kubetoll/kubetoll/internal/model"
)

func TestANewerExportReplacesTheOlder(t *testing.T) {
	t.Parallel()
	prod, books := arn("1", "prod"), fleet()
	books.WithData = []string{"prod", "stage"}
	other := daily(1, 31, "AmazonS3,Requests,,1,USD,1")
	refund := "2025-04-01T00:00:00Z,2025-03-07T00:00:00Z,2025-03-08T00:00:00Z,Refund,AmazonEKS,," + prod + ",-3,USD,1\n"
	for _, step := range []struct {
		what string
		rows string
		want []string
	}{
		{"half a month", fees(1, 15, prod, "2.4"), []string{"2025-03 prod 36 new"}},
		{"all of it", fees(1, 31, prod, "2.4"), []string{"2025-03 prod 74.4 replaced"}},
		{"again", fees(1, 31, prod, "2.4"), []string{"2025-03 prod 74.4 unchanged"}},
		{"the older one", fees(1, 15, prod, "2.4"), []string{"2025-03 prod 36 kept"}},
		{"a stray row", fees(31, 31, prod, "2.4"), []string{"2025-03 prod 2.4 kept"}},
		{"a refund on the next invoice", refund, []string{"2025-04 prod -3 new"}},
		{"a file for another cluster", fees(1, 31, arn("1", "stage"), "1"), []string{"2025-03 stage 31 new"}},
		{"another account's export", strings.ReplaceAll(other, "USD,1", "USD,2"), nil},
		{"restated, without that cluster", fees(1, 31, prod, "2") + other, []string{"2025-03 prod 62 replaced", "2025-03 stage 0 removed"}},
	} {
		expect(t, step.what, totals(imported(t, books, cur("cur.csv", step.rows))), step.want...)
	}
}

func TestPartsAddUpAndEditionsDoNot(t *testing.T) {
	t.Parallel()
	prod := arn("1", "prod")
	later := func(file File) File { file.Modified = time.Unix(1, 0); return file }
	whole, first, second := fees(1, 31, prod, "2"), fees(1, 15, prod, "2"), fees(16, 31, prod, "2")
	focus := fileOf("focus.csv", "ChargePeriodStart,ChargePeriodEnd,ServiceName,ResourceId,BilledCost,BillingCurrency\n2025-03-01,2025-04-01,Amazon Elastic Kubernetes Service,"+prod+",62,USD\n")
	for name, files := range map[string][]File{
		"two halves":         {cur("a.csv", first), cur("b.csv", second)},
		"numbered parts":     {cur("x-00001.csv", fees(1, 31, prod, "1.5")), cur("x-00002.csv", fees(1, 31, prod, "0.5"))},
		"one file twice":     {cur("x-00001.csv", whole), cur("x-00001.csv", whole)},
		"a copy":             {cur("a.csv", whole), cur("a (1).csv", whole)},
		"month to date":      {cur("cur-0331.csv", whole), later(cur("cur-0315.csv", first))},
		"restated":           {later(cur("new.csv", whole)), cur("old.csv", fees(1, 31, prod, "3"))},
		"two formats":        {cur("a.csv", whole), focus},
		"two sets of parts":  {cur("1/x-00001.csv", first), cur("1/x-00002.csv", fees(16, 20, prod, "9")), cur("2/x-00001.csv", second), cur("2/x-00002.csv", first)},
		"Azure's part names": {cur("run/part_0_0001.csv", fees(1, 31, prod, "1")), cur("run/part_1_0001.csv", fees(1, 31, prod, "1"))},
	} {
		expect(t, name, totals(imported(t, fleet(), files...)), "2025-03 prod 62 new")
	}
	if _, err := attempt(t, fleet(), cur("x-00001.csv", first), cur("x-00003.csv", second)); err == nil || !strings.Contains(err.Error(), "part 2 is missing") {
		t.Errorf("a gap gives %v", err)
	}
	var kept []string
	for _, file := range Newest([]File{
		cur("e/BILLING_PERIOD=2025-03/old/x-00001.csv"), later(cur("e/BILLING_PERIOD=2025-03/new/x-00001.csv")), cur("e/BILLING_PERIOD=2025-03/new/x-00002.csv"),
		cur("e/20250201-20250301/a/x.csv"), cur("loose.csv"),
	}) {
		kept = append(kept, file.Name)
	}
	expect(t, "newest", kept, "e/BILLING_PERIOD=2025-03/new/x-00001.csv", "e/BILLING_PERIOD=2025-03/new/x-00002.csv", "e/20250201-20250301/a/x.csv", "loose.csv")
}

func TestNamesakesStayApart(t *testing.T) {
	t.Parallel()
	one, two := fees(1, 1, arn("1", "prod"), "1"), fees(1, 1, arn("2", "prod"), "2")
	both, neither := cur("cur.csv", one, two), []string{"left out " + arn("1", "prod") + " 1", "left out " + arn("2", "prod") + " 2"}
	expect(t, "nothing tells", totals(imported(t, fleet(), both)), neither...)

	books := fleet()
	books.Config.Clusters["prod"], books.Config.Clusters["old"] = model.Cluster{ResourceID: arn("2", "prod")}, model.Cluster{ResourceID: arn("1", "prod")}
	expect(t, "resource IDs", totals(imported(t, books, both)), "2025-03 old 1 new", "2025-03 prod 2 new")

	books = fleet()
	books.Claims = []model.NameClaim{{Cluster: "prod", Origin: model.Origin{Provider: model.EKS, Account: "2", Name: "prod"}, Held: true}}
	expect(t, "the logs tell", totals(imported(t, books, both)), "2025-03 prod 2 new", neither[0])

	books = fleet()
	imported(t, books, cur("one.csv", one))
	expect(t, "an earlier import tells", totals(imported(t, books, cur("two.csv", two))), neither[1])

	books.Config.Clusters["eks-*"] = model.Cluster{}
	expect(t, "a pattern", totals(imported(t, books, cur("cur.csv", fees(1, 1, arn("1", "eks-7"), "1")))), "2025-03 eks-7 1 new")
}

func TestARowThatTwoClustersPickGoesToNeither(t *testing.T) {
	t.Parallel()
	books := fleet()
	books.Config.Clusters["mine"] = model.Cluster{Bill: model.Bill{Match: []model.BillMatch{{ResourceID: "vol-*", Driver: model.WritesDriver}}}}
	result := imported(t, books, fileOf("cur.csv", sample(t, "cur2.csv")))
	expect(t, "disks", totals(result)[:1], "2025-03 lab 6.81 new")
	if last := result.LeftOut[len(result.LeftOut)-1]; !strings.Contains(last.Reason, "mine") || last.Amount.StringFixed(2) != "1.48" {
		t.Errorf("%+v", last)
	}
}

func TestDiscountsAndCommitments(t *testing.T) {
	t.Parallel()
	books := fleet()
	books.Config.Clusters["lab"].Bill.Match[0] = model.BillMatch{ResourceID: "i-1"}
	const header = "line_item_usage_start_date,line_item_line_item_type,line_item_resource_id,line_item_unblended_cost,line_item_net_unblended_cost," +
		"savings_plan_savings_plan_effective_cost,reservation_effective_cost\n"
	for rows, want := range map[string]string{
		"Usage,i-1,10,,0,0;EdpDiscount,i-1,-1,,0,0":                            "9",
		"Usage,i-1,10,9,0,0;EdpDiscount,i-1,-1,0,0,0":                          "9",
		"SavingsPlanCoveredUsage,i-1,10,,7,0;SavingsPlanNegation,i-1,-10,,0,0": "7",
		"DiscountedUsage,i-1,0,,0,6;Tax,i-1,2,,0,0":                            "6",
	} {
		books.Stored = nil
		file := fileOf("cur.csv", header+"2025-03-01,"+strings.ReplaceAll(rows, ";", "\n2025-03-01,"))
		expect(t, rows, totals(imported(t, books, file)), "2025-03 lab "+want+" new")
	}
}

func TestAnotherCurrencyNeedsARate(t *testing.T) {
	t.Parallel()
	books, file := fleet(), cur("cur.csv", fees(1, 31, arn("1", "prod"), "2.4"))
	books.Config.Currency = "JPY"
	if _, err := attempt(t, books, file); err == nil || !strings.Contains(err.Error(), "the export is in USD, and the configured currency is JPY") {
		t.Errorf("without a rate: %v", err)
	}
	rate := func(text string) {
		books.Config.Bills.ExchangeRates = map[model.Currency]decimal.Decimal{"USD": decimal.RequireFromString(text)}
	}
	rate("150.13")
	expect(t, "converted", totals(imported(t, books, file)), "2025-03 prod 11170 new")
	rate("100")
	books.Closed = map[model.ClusterMonth]bool{{Cluster: "prod", Month: "2025-03"}: true}
	expect(t, "closed at the first rate", totals(imported(t, books, file)), "2025-03 prod 11170 unchanged")
	books.Closed = nil
	expect(t, "open", totals(imported(t, books, file)), "2025-03 prod 7440 replaced")
}

func TestABillIsItsRowsRoundedOnce(t *testing.T) {
	t.Parallel()
	meters := []string{
		"AmazonEKS,USE1-AmazonEKS-Hours:perCluster," + arn("1", "prod"), "AmazonEKS,USE1-AmazonEKS-Hours:extendedSupport," + arn("1", "prod"),
		"AmazonEKS,USE1-AmazonEKS-Hours:2XL-ProvisionedTier," + arn("1", "prod"), "AmazonCloudWatch,VendedLog-Bytes,/aws/eks/prod/cluster",
	}
	rapid.Check(t, func(r *rapid.T) {
		exact, parts := decimal.Zero, make([]string, 3)
		for _, units := range rapid.SliceOfN(rapid.Int64Range(-40_000, 40_000), 1, 30).Draw(r, "costs") {
			cost := decimal.New(units, -4)
			exact = exact.Add(cost)
			parts[rapid.IntRange(0, 2).Draw(r, "part")] += daily(1, 1, fmt.Sprint(rapid.SampledFrom(meters).Draw(r, "meter"), ",", cost, ",USD,1"))
		}
		bill := imported(t, fleet(), cur("x-00001.csv", parts[0]), cur("x-00002.csv", parts[1]), cur("x-00003.csv", parts[2])).Changes[0].Bill
		kinds := decimal.Zero
		for _, amount := range bill.Kinds {
			kinds = kinds.Add(amount)
		}
		if want := exact.Round(2); !bill.Total().Equal(want) || !kinds.Equal(want) {
			r.Fatalf("rows of %s give %s, and kinds of %s", exact, bill.Total(), kinds)
		}
	})
}
