package export

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

func unzipped(t *testing.T, data []byte) string {
	t.Helper()
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	for _, file := range archive.File {
		content, err := fs.ReadFile(archive, file.Name)
		if err != nil {
			t.Fatal(err)
		}
		text.Write(content)
	}
	return text.String()
}

func TestTheWorkbookHasAChartNumbersAndFrozenHeaders(t *testing.T) {
	data := written(t, model.XLSX, sample("EUR"))
	book, err := excelize.OpenReader(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	if sheets := strings.Join(book.GetSheetList(), " "); sheets != "Summary Lines Corrections Method" {
		t.Errorf("the sheets are %s", sheets)
	}
	for _, sheet := range book.GetSheetList() {
		if panes, err := book.GetPanes(sheet); err != nil || !panes.Freeze {
			t.Errorf("%s has no frozen header (%v)", sheet, err)
		}
	}
	for place, want := range map[[2]string]string{{"Lines", "I2"}: "10.01", {"Corrections", "I2"}: "-1.5", {"Summary", "F20"}: "77785.77"} {
		kind, _ := book.GetCellType(place[0], place[1])
		if got, _ := book.GetCellValue(place[0], place[1], excelize.Options{RawCellValue: true}); got != want || kind != excelize.CellTypeUnset {
			t.Errorf("%v holds %q of type %d, want the number %s", place, got, kind, want)
		}
	}
	text := unzipped(t, data)
	if !strings.Contains(text, "<barChart>") {
		t.Error("there is no chart")
	}
	// The chart's references are the only formulas.
	for _, formula := range regexp.MustCompile(`<f[ >][^<]*`).FindAllString(text, -1) {
		if !strings.HasPrefix(formula, "<f>Summary!$") {
			t.Errorf("there is a formula: %s", formula)
		}
	}
}

func TestLibreOfficeShowsNamesAsText(t *testing.T) {
	dir := t.TempDir()
	path := testbed.WriteFile(t, filepath.Join(dir, "book.xlsx"), string(written(t, model.XLSX, sample("KWD"))))
	// The options ask for the second sheet in UTF-8, as it is shown.
	convert := exec.Command(testbed.Tool(t, "soffice"), "-env:UserInstallation=file://"+dir+"/profile", "--headless",
		"--convert-to", "csv:Text - txt - csv (StarCalc):44,34,76,1,,1033,false,true,true,false,false,2", "--outdir", dir, path)
	if result := testbed.Attempt(t, convert); result.ExitCode != 0 {
		t.Fatal(result.Stderr)
	}
	shown, err := os.ReadFile(filepath.Join(dir, "book-Lines.csv"))
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(bytes.NewReader(shown)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for i, name := range hostileNames() {
		if row := rows[i+1]; row[2] != name || row[8] != "1.001" {
			t.Errorf("team %q with 1.001 shows as %q with %s", name, row[2], row[8])
		}
	}
}
