package view

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Shape is a writer that takes no bytes. Given to a function that writes JSON, it learns the type that the JSON is made of.
type Shape struct{ Type reflect.Type }

func (*Shape) Write([]byte) (int, error) { return 0, errors.New("this JSON is not made of one type") }

// reportShape is a type whose JSON is that of any report: its rows may have each dimension, and the figures that only some reports have.
func reportShape() reflect.Type {
	var fields []reflect.StructField
	add := func(name string, of reflect.Type, always bool) {
		if !always {
			name += ",omitempty"
		}
		fields = append(fields, reflect.StructField{Name: fmt.Sprint("F", len(fields)), Type: of, Tag: reflect.StructTag(`json:"` + name + `"`)})
	}
	for _, dimension := range model.Dimensions() {
		add(string(dimension), reflect.TypeFor[string](), false)
	}
	least := slices.Concat(figureFields(&model.Report{}))
	for _, figure := range slices.Concat(figureFields(&model.Report{HasForecast: true, HasPrevious: true, Compared: true, HasPosted: true})) {
		of := reflect.TypeFor[json.Number]()
		if figure.quoted {
			of = reflect.TypeFor[string]()
		}
		add(figure.name, of, slices.ContainsFunc(least, func(other reportField) bool { return other.name == figure.name }))
	}
	row := reflect.StructOf(fields)
	whole := []reflect.StructField{{Name: "Rows", Type: reflect.SliceOf(row), Tag: `json:"rows"`}, {Name: "Total", Type: row, Tag: `json:"total"`}}
	return reflect.StructOf(append(whole, reflect.VisibleFields(reflect.TypeFor[aboutReportJSON]())...))
}
