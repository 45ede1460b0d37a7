package model

import (
	"reflect"
	"strings"
	"testing"
)

// Amounts reads the struct as an array, which holds only while the two agree.
func TestQuantitiesHaveAFieldForEachDriverInOrder(t *testing.T) {
	t.Parallel()
	fields := reflect.TypeFor[Quantities]()
	if fields.NumField() != DriverCount {
		t.Fatalf("%d fields for %d drivers", fields.NumField(), DriverCount)
	}
	for d, spec := range DriverTable() {
		field, column := fields.Field(d), strings.ReplaceAll(spec.Column, "_", "")
		if field.Type.Kind() != reflect.Int64 || !strings.HasPrefix(column, strings.TrimSuffix(strings.ToLower(field.Name), "s")) {
			t.Errorf("field %d is %s %s, and row %d has the column %s", d, field.Name, field.Type, d, spec.Column)
		}
		if spec.Driver.Index() != d || spec.Decimals > QuantityDecimals {
			t.Errorf("%s is in the table twice, or is finer than a line", spec.Driver)
		}
	}
}
