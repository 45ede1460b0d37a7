package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

func TestABadFlagIsRefusedBeforeTheStoreOpens(t *testing.T) {
	t.Parallel()
	cli := testbed.Kubetoll(t)
	cli.File("audit.json", string(auditBatch("bob", 1)))
	for line, want := range map[string]string{
		"report --month 2025-13":                            "2 --month",
		"report --from 2025-03-02 --to 2025-03-01":          "2 is not after",
		"report --bill 1,5,0":                               "2 --bill",
		"report --bill -1":                                  "2 negative",
		"report --by colour":                                "2 --by",
		"report --top -1":                                   "2 --top",
		"report --config missing.yaml":                      "1 missing.yaml",
		"explain shop --from yesterday":                     "2 --from",
		"explain":                                           "2 whose cost",
		"findings --kind typo":                              "2 --kind",
		"findings --window 1s":                              "2 --window",
		"findings --to noon":                                "2 --to",
		"health --month March":                              "2 --month",
		"size --from x":                                     "2 --from",
		"size --headroom -1":                                "2 --headroom",
		"sql --report typo":                                 "2 no report",
		"sql ;":                                             "2 empty",
		"close 2025-03 --amend March":                       "2 --amend",
		"statements 2025-Q5":                                "2 not a month",
		"adjust --from a --to b --reason r --amount ten":    "2 --amount",
		"adjust --from a --to b --reason r --amount -1":     "2 more than zero",
		"export 2025-03 --out missing/x":                    "1 write missing/x",
		"backup missing/x":                                  "1 write missing/x",
		"restore audit.json":                                "1 no kubetoll backup",
		"rejects list --limit 0":                            "2 --limit",
		"rejects replay --kafka localhost:1 --kafka-cert x": "2 --kafka-key",
		"import audit.json --metrics missing":               "1 --metrics",
		"import audit.json --prometheus nowhere":            "2 --prometheus",
		"import audit.json --prometheus-ca missing":         "1 --prometheus-ca",
		"import audit.json --prometheus-from x":             "2 --prometheus-from",
		"import missing.log":                                "1 missing.log",
		"serve --scrape-interval 1h":                        "2 --scrape-interval",
		"console --console-tls-cert x":                      "2 --console-tls-key",
		"gate --check-interval 1h":                          "2 --check-interval",
	} {
		code, text, _ := strings.Cut(want, " ")
		if result := cli.Attempt(strings.Fields(line)...); fmt.Sprint(result.ExitCode) != code || !strings.Contains(result.Stderr, text) {
			t.Errorf("%s: want exit %s and %q, got %+v", line, code, text, result)
		}
		if _, err := os.Stat(cli.Data); err == nil {
			t.Fatalf("%s made the data folder", line)
		}
	}
}
