package invoice

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/text/encoding/unicode"
)

var ofAWS = []string{
	"2025-03 lab: disk operations 0.97, disks 0.51, machines 4.61, traffic 2.2, credits 0, rest 4.61, map[api_bytes:2.2 etcd_storage:0.51 etcd_writes:0.97], short false",
	// The nameless credit of 11.28 falls on prod's 108 and scratch's 4.80.
	"2025-03 prod: audit logs 20.41, extended support 24, fee -11, tier 79.2, credits -15.8, rest 92.2, map[audit_bytes:20.41], short false",
	"left out EKS tax 8.46", "left out arn:aws:eks:us-east-1:111122223333:cluster/scratch 4.32",
}

func TestEachProvidersExport(t *testing.T) {
	t.Parallel()
	for name, want := range map[string][]string{
		"cur2.csv": ofAWS, "cur-legacy.csv": ofAWS, "focus-1.0.csv": ofAWS, "focus-1.2.csv": ofAWS,
		"google.csv": {
			"2025-03 shop: audit logs 8.51, extended support 24, fee 4, credits -0.8, rest 28, map[audit_bytes:8.51], short false",
			"left out Zonal Kubernetes Clusters in retail 4.8",
		},
		"azure.csv": {"2025-03 East: audit logs 46.01, extended support 28.8, fee 4.8, credits 0, rest 33.6, map[audit_bytes:46.01], short false"},
	} {
		expect(t, name, details(imported(t, fleet(), fileOf(name, sample(t, name)))), want...)
	}
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

// resaved changes each cell below the header, and the separator.
func resaved(text string, separator rune, change func(string) string) string {
	rows, _ := csv.NewReader(strings.NewReader(text)).ReadAll()
	for _, row := range rows[1:] {
		for i := range row {
			row[i] = change(row[i])
		}
	}
	var out strings.Builder
	w := csv.NewWriter(&out)
	w.Comma, w.UseCRLF = separator, true
	_ = w.WriteAll(rows)
	return out.String()
}

func TestAnExportAsPeopleSaveIt(t *testing.T) {
	t.Parallel()
	text := sample(t, "cur2.csv")
	header, rows, _ := strings.Cut(text, "\n")
	var zipped bytes.Buffer
	archive := zip.NewWriter(&zipped)
	member, _ := archive.Create("report-1.csv")
	_, _ = io.WriteString(member, text)
	_ = archive.Close()
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(resaved(text, '\t', strings.Clone))
	for name, content := range map[string]string{
		"gzip": gzipped(text), "zip": zipped.String(), "UTF-16 with tabs": wide,
		"a title, gaps and a total": "Costs of \"March\"\n\n" + strings.ToUpper(header) + "\n,,,\n" + rows + "Total" + strings.Repeat(",", strings.Count(header, ",")) + "\n",
		"accounts as numbers":       strings.ReplaceAll(text, ",111122223333,", ",1.11122E+11,"),
		"credits in brackets":       strings.ReplaceAll(text, "-11.2800000000", "($11.28)"),
		"a header twice":            text + header + "\n",
		"German": resaved(text, ';', func(cell string) string {
			if at, err := time.Parse(time.RFC3339, cell); err == nil {
				return at.Format("02.01.2006 15:04")
			} else if strings.Trim(cell, "-.0123456789") == "" {
				return strings.ReplaceAll(cell, ".", ",")
			}
			return cell
		}),
	} {
		expect(t, name, details(imported(t, fleet(), fileOf(name, content))), ofAWS...)
	}
	translated := strings.Replace(sample(t, "azure.csv"), "MeterName", "Name der Verbrauchseinheit (MeterName)", 1)
	expect(t, "Azure in German", totals(imported(t, fleet(), fileOf("a.csv", translated))), "2025-03 East 79.61 new")
}

func parquetOf[Row any](t *testing.T, rows ...Row) string {
	var out bytes.Buffer
	if err := parquet.Write(&out, rows, parquet.MaxRowsPerRowGroup(700), parquet.PageBufferSize(2048), parquet.Compression(&parquet.Snappy)); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestParquet(t *testing.T) {
	t.Parallel()
	type curRow struct {
		Start    time.Time         `parquet:"line_item_usage_start_date,timestamp(millisecond)"`
		Product  string            `parquet:"line_item_product_code,dict"`
		Usage    string            `parquet:"line_item_usage_type,dict"`
		Resource *string           `parquet:"line_item_resource_id,optional"`
		Cost     float64           `parquet:"line_item_unblended_cost"`
		Tags     map[string]string `parquet:"resource_tags"`
	}
	type pair struct {
		Key   string `parquet:"key"`
		Value string `parquet:"value"`
	}
	type described struct {
		Description string `parquet:"description"`
	}
	type credit struct {
		Amount float64 `parquet:"amount"`
	}
	type googleRow struct {
		Service  described `parquet:"service"`
		SKU      described `parquet:"sku"`
		Start    time.Time `parquet:"usage_start_time,timestamp(microsecond)"`
		Labels   []pair    `parquet:"labels"`
		Credits  []credit  `parquet:"credits,list"`
		Cost     [16]byte  `parquet:"cost,decimal(9:38)"`
		Currency string    `parquet:"currency"`
	}
	var (
		aws    []curRow
		google []googleRow
	)
	for hour := range 744 {
		at := time.Date(2025, 3, 1, hour, 0, 0, 0, time.UTC)
		aws = append(aws, curRow{at, "AmazonEKS", "USE1-AmazonEKS-Hours:perCluster", new(arn("1", "prod")), 0.1, nil},
			curRow{at, "AmazonEC2", "BoxUsage:m5.large", new("i-1"), 0.096, map[string]string{"user_name": "a", "user_node_role": "control-plane"}},
			curRow{at, "AmazonS3", "Requests-Tier1", nil, 4e-7, map[string]string{"user_node_role": ""}})
		google = append(google, googleRow{
			described{"Kubernetes Engine"}, described{"Zonal Kubernetes Clusters"}, at, []pair{{"env", "live"}, {"goog-k8s-cluster-name", "shop"}},
			[]credit{{-0.01}, {-0.02}}[:hour%3], [16]byte{12: 0x05, 0xf5, 0xe1, 0x00}, "USD",
		})
	}
	file := parquetOf(t, aws...)
	expect(t, "both", totals(imported(t, fleet(), fileOf("a.parquet", file), fileOf("g.parquet", parquetOf(t, google...)))),
		"2025-03 lab 71.42 new", "2025-03 prod 74.4 new", "2025-03 shop 64.48 new")
	for _, damaged := range []string{file[:len(file)-20], file[:200] + strings.Repeat("\xff", 200) + file[400:]} {
		if result, err := attempt(t, fleet(), fileOf("a.parquet", damaged)); err == nil {
			t.Errorf("a damaged file gives %v", totals(result))
		}
	}
}

func TestDamageIsNamed(t *testing.T) {
	t.Parallel()
	good := curHeader + fees(1, 3, arn("1", "prod"), "2.4")
	for content, want := range map[string]string{
		good + fees(4, 4, arn("1", "prod"), "2.4x"):                    `cur.csv: line 5: line_item_unblended_cost: "2.4x" is not a number`,
		good + fees(4, 4, arn("1", "prod"), `"1,873"`):                 "line 5: line_item_unblended_cost: \"1,873\" is ambiguous",
		good + fees(4, 4, arn("1", "prod"), "€2"):                      "not in the row's currency",
		good + daily(4, 4, "AmazonS3,Requests,,NaN,USD,1"):             "line 5: line_item_unblended_cost",
		good + daily(4, 4, "AmazonS3,Requests,,,USD,1"):                "line 5: line_item_unblended_cost is empty",
		good + "2025-03-01T00:00:00Z,2025-03-0":                        "line 5: the row has 2 cells, and the header 10",
		good + `"open` + strings.Repeat("x\n", maxRowBytes):            "a quote may be left open",
		strings.Replace(good, "2025-03-03T00:00:00Z", "03/04/2025", 2): `line 3: line_item_usage_end_date: "03/04/2025" is ambiguous`,
		strings.Replace(good, "USD", "dollars", 1):                     "line 2: line_item_currency_code",
		gzipped(good)[:len(gzipped(good))-4]:                           "cut off",
		"ChargePeriodStart,BilledCost,ResourceId\n":                    "no column BillingCurrency",
		strings.ReplaceAll(sample(t, "azure.csv"), "03/31/", "31/03/"): "month/day/year",
	} {
		books := fleet()
		if _, err := attempt(t, books, fileOf("cur.csv", content)); err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, ErrNotExport) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	for _, content := range []string{"", "date,cost\n2025-03-01,4\n", `{"kind":"Event"}`, "\x00\x01\x02"} {
		if is, err := IsExport(fileOf("a.csv", content)); is || err != nil {
			t.Errorf("%q: %v, %v", content, is, err)
		}
	}
}
