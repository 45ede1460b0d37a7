package pull_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed/provider"
)

func TestABucketsBillingExportsAreWatched(t *testing.T) {
	r := newRig(t, model.Source{Bucket: provider.S3, Cluster: "prod"})
	objects, poll := r.cloud.Objects, r.puller.Poller(t)
	const (
		march = "cur/data/BILLING_PERIOD=2025-03/"
		prod  = "arn:aws:eks:us-east-1:1:cluster/prod"
	)
	fees := func(first, last int, cost string) []byte {
		text := "line_item_usage_start_date,line_item_product_code,line_item_resource_id,line_item_unblended_cost\n"
		for day := first; day <= last; day++ {
			text += fmt.Sprintf("2025-03-%02d,AmazonEKS,%s,%s\n", day, prod, cost)
		}
		return packed([]byte(text))
	}
	billed := func(after time.Duration, want string) {
		t.Helper()
		r.pass(after)
		r.Must(poll(t.Context()))
		r.Expect("SELECT concat(month, ' ', JSONExtractString(bill, 'rest')) FROM imported_bills FINAL ORDER BY month", want)
	}
	var february bytes.Buffer
	r.Must(parquet.Write(&february, []struct {
		Start    string  `parquet:"line_item_usage_start_date"`
		Resource string  `parquet:"line_item_resource_id"`
		Cost     float64 `parquet:"line_item_unblended_cost"`
	}{{"2025-02-28", prod, 5}}))
	objects.Put("audit.log", provider.Lines(provider.Event, 0, 3, r.now()))
	objects.Put("cur/data/BILLING_PERIOD=2025-02/x-00001.snappy.parquet", february.Bytes())
	objects.Put(march+"first/x-00001.csv.gz", fees(1, 10, "1"))
	billed(time.Minute, "")
	objects.Put(march+"first/x-00002.csv.gz", fees(11, 15, "1"))
	billed(time.Hour, "2025-02 5\n2025-03 15")

	objects.Fetched.Store(0)
	if billed(time.Hour, "2025-02 5\n2025-03 15"); objects.Fetched.Load() != 0 {
		t.Error("files that have not changed were fetched")
	}
	objects.Put(march+"second/x-00001.csv.gz", fees(1, 20, "?"))
	r.pass(time.Hour)
	for range 2 {
		objects.Fetched.Store(0)
		if err := poll(t.Context()); err == nil || !strings.Contains(err.Error(), "second/x-00001.csv.gz: line 2") {
			t.Errorf("a damaged row gives %v", err)
		}
	}
	if objects.Fetched.Load() != 0 {
		t.Error("a damaged file was fetched again")
	}
	objects.Put(march+"third/x-00001.csv.gz", fees(1, 20, "2"))
	billed(time.Hour, "2025-02 5\n2025-03 40")
	r.Expect(byCluster, "prod=3")
	r.Expect("SELECT count() FROM reject_facts", "0")
}
