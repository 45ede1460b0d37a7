package export

import (
	"cmp"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/kubetoll/kubetoll/internal/model"
)

const accentColour = "1F4E79"

// workbook builds a spreadsheet. It keeps its first error, so that the layout reads without interruption.
type workbook struct {
	file     *excelize.File
	currency model.Currency
	err      error

	title, warning, header, numberHeader, label, prose int
	money, percent, quantity, price                    int
	totalLabel, totalMoney                             int
}

func newWorkbook(currency model.Currency) *workbook {
	b := &workbook{file: excelize.NewFile(), currency: currency}
	style := func(s excelize.Style) int {
		if s.Font != nil {
			s.Font.Family, s.Font.Size = "Calibri", cmp.Or(s.Font.Size, 11)
		}
		id, err := b.file.NewStyle(&s)
		b.check(err)
		return id
	}
	// The indent keeps a number clear of the text in the next column.
	left, right := &excelize.Alignment{Horizontal: "left"}, &excelize.Alignment{Horizontal: "right", Indent: 1}
	figure := func(format string) int { return style(excelize.Style{CustomNumFmt: &format, Alignment: right}) }
	header := func(align *excelize.Alignment) int {
		return style(excelize.Style{
			Font: &excelize.Font{Bold: true, Color: "FFFFFF"}, Alignment: align,
			Fill: excelize.Fill{Type: "pattern", Pattern: 1, Color: []string{accentColour}},
		})
	}
	bold, rule := &excelize.Font{Bold: true}, []excelize.Border{{Type: "top", Style: 1, Color: "000000"}}
	b.title = style(excelize.Style{Font: &excelize.Font{Bold: true, Size: 16, Color: accentColour}})
	b.warning = style(excelize.Style{Font: &excelize.Font{Bold: true, Color: "C00000"}})
	b.header, b.numberHeader = header(left), header(right)
	b.label = style(excelize.Style{Font: bold, Alignment: &excelize.Alignment{Vertical: "top"}})
	b.prose = style(excelize.Style{Alignment: &excelize.Alignment{Vertical: "top", WrapText: true}})
	b.money, b.percent, b.quantity = figure(b.moneyFormat()), figure("0.0%"), figure("#,##0.00")
	b.price = figure("[>=0.0001]#,##0.000000;[=0]0;0.000E+00")
	b.totalLabel = style(excelize.Style{Font: bold, Border: rule})
	b.totalMoney = style(excelize.Style{Font: bold, Border: rule, Alignment: right, CustomNumFmt: new(b.moneyFormat())})
	return b
}

func (b *workbook) check(err error) { b.err = cmp.Or(b.err, err) }

func (b *workbook) moneyFormat() string {
	return strings.TrimSuffix("#,##0."+strings.Repeat("0", int(b.currency.Decimals())), ".")
}

// amount is a number cell. A spreadsheet holds 15 digits, which model.MaxMoney does not exceed.
func (b *workbook) amount(style int, value model.Money) excelize.Cell {
	return excelize.Cell{StyleID: style, Value: b.currency.Decimal(value).InexactFloat64()}
}

// sheet appends rows to a worksheet. A string becomes a text cell, never a formula.
type sheet struct {
	*workbook
	stream *excelize.StreamWriter
	rows   int
}

// addSheet calls fill for a sheet whose first frozen rows stay in view.
func (b *workbook) addSheet(name string, frozen int, widths []float64, fill func(*sheet)) {
	_, err := b.file.NewSheet(name)
	b.check(err)
	b.check(b.file.SetSheetProps(name, &excelize.SheetPropsOptions{FitToPage: new(true)}))
	b.check(b.file.SetPageLayout(name, &excelize.PageLayoutOptions{Orientation: new("landscape"), FitToWidth: new(1), FitToHeight: new(0)}))
	stream, err := b.file.NewStreamWriter(name)
	if b.check(err); b.err != nil {
		return
	}
	for i, width := range widths {
		b.check(stream.SetColWidth(i+1, i+1, width))
	}
	b.check(stream.SetPanes(&excelize.Panes{Freeze: true, YSplit: frozen, TopLeftCell: b.cellName(1, frozen+1), ActivePane: "bottomLeft"}))
	fill(&sheet{workbook: b, stream: stream})
	b.check(stream.Flush())
}

func (b *workbook) cellName(column, row int) string {
	name, err := excelize.CoordinatesToCellName(column, row)
	b.check(err)
	return name
}

func (s *sheet) add(cells ...any) { s.addTall(0, cells...) }

// addTall adds a row of a height in points. Zero is the default.
func (s *sheet) addTall(height float64, cells ...any) {
	s.rows++
	s.check(s.stream.SetRow(s.cellName(1, s.rows), cells, excelize.RowOpts{Height: height}))
}

// addHeader adds the titles of some text columns, then of some number columns.
func (s *sheet) addHeader(texts []string, numbers ...string) {
	var cells []any
	for _, title := range texts {
		cells = append(cells, styled(s.header, title))
	}
	for _, title := range numbers {
		cells = append(cells, styled(s.numberHeader, title))
	}
	s.add(cells...)
}

func styled(style int, value any) excelize.Cell { return excelize.Cell{StyleID: style, Value: value} }
