package export

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

const readWithArrow = `
import json, sys, pyarrow as pa, pyarrow.compute as pc, pyarrow.parquet as pq
table = pq.ParquetFile(sys.argv[1]).read()
def values(column):
    if pa.types.is_timestamp(column.type):
        return [text + "Z" for text in pc.strftime(column.cast(pa.timestamp("s")), "%Y-%m-%dT%H:%M:%S").to_pylist()]
    return column.to_pylist()
json.dump([{"Name": f.name, "Type": str(f.type), "Values": values(table[f.name])} for f in table.schema], sys.stdout, default=str)
`

func TestArrowReadsTheParquetFileAsTheFOCUSRows(t *testing.T) {
	c := sample("KWD")
	path := testbed.WriteFile(t, filepath.Join(t.TempDir(), "focus.parquet"), string(written(t, model.Parquet, c)))
	result := testbed.Attempt(t, exec.Command(testbed.Tool(t, "python"), "-c", readWithArrow, path))
	var columns []struct {
		Name, Type string
		Values     []*string
	}
	if err := json.Unmarshal([]byte(result.Stdout), &columns); err != nil {
		t.Fatal(err, result.Stderr)
	}
	header, records := readCSV(t, written(t, model.FOCUS, c))
	if len(columns) != len(header) {
		t.Fatalf("%d columns, want %d", len(columns), len(header))
	}
	for i, column := range columns {
		wantType := "string"
		if isFOCUSNumber(column.Name) {
			wantType = "decimal128(38, 18)"
		} else if isFOCUSTime(column.Name) {
			wantType = "timestamp[us, tz=UTC]"
		}
		if column.Name != header[i] || column.Type != wantType || len(column.Values) != len(records) {
			t.Fatalf("%d values of %s %s, want %d of %s %s", len(column.Values), column.Name, column.Type, len(records), header[i], wantType)
		}
		for row, got := range column.Values {
			// Only CSV needs the apostrophe.
			switch want := strings.TrimPrefix(records[row][column.Name], "'"); {
			case got == nil || want == "":
				if got != nil || want != "" {
					t.Errorf("%s of row %d is null in one format only", column.Name, row)
				}
			case *got != want && (!isFOCUSNumber(column.Name) || !decimal.RequireFromString(*got).Equal(records[row].number(column.Name))):
				t.Errorf("%s of row %d is %q, want %q", column.Name, row, *got, want)
			}
		}
	}
}
