package view

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
)

type valueKind int

const (
	nullValue valueKind = iota
	textValue
	// quotedNumber is one that a JSON reader would round or refuse: a decimal, an infinity or NaN.
	quotedNumber
	// jsonValue is a number, a boolean, or an array, tuple or map written as JSON.
	jsonValue
)

type sqlValue struct {
	kind valueKind
	text string
}

func (v sqlValue) json() string {
	switch v.kind {
	case nullValue:
		return "null"
	case jsonValue:
		return v.text
	}
	return jsonString(v.text)
}

func describeValue(value any, isDate bool) sqlValue {
	reflected := reflect.ValueOf(value)
	if value == nil || reflected.Kind() == reflect.Pointer && reflected.IsNil() {
		return sqlValue{kind: nullValue}
	}
	switch v := value.(type) {
	case string:
		return sqlValue{textValue, v}
	case json.RawMessage:
		return sqlValue{jsonValue, string(v)}
	case decimal.Decimal:
		return sqlValue{quotedNumber, v.String()}
	case big.Int:
		return sqlValue{jsonValue, v.String()}
	case time.Time:
		if isDate {
			return sqlValue{textValue, v.Format(time.DateOnly)}
		}
		return sqlValue{textValue, v.Format(time.DateTime + ".999999999")}
	case interface{ Any() any }:
		return describeValue(v.Any(), isDate)
	}
	if text, ok := value.(fmt.Stringer); ok && reflected.Kind() != reflect.Pointer {
		return sqlValue{textValue, text.String()}
	}
	return describeByKind(reflected, isDate)
}

func describeByKind(value reflect.Value, isDate bool) sqlValue {
	element := func(v reflect.Value) sqlValue { return describeValue(v.Interface(), isDate) }
	switch value.Kind() {
	case reflect.Pointer:
		return element(value.Elem())
	case reflect.Float32, reflect.Float64:
		text := strconv.FormatFloat(value.Float(), 'f', -1, value.Type().Bits())
		if math.IsNaN(value.Float()) || math.IsInf(value.Float(), 0) {
			return sqlValue{quotedNumber, text}
		}
		return sqlValue{jsonValue, text}
	case reflect.Slice, reflect.Array:
		items := make([]string, value.Len())
		for i := range items {
			items[i] = element(value.Index(i)).json()
		}
		return sqlValue{jsonValue, "[" + strings.Join(items, ",") + "]"}
	case reflect.Map:
		var members []string
		for key, item := range value.Seq2() {
			members = append(members, jsonString(element(key).text)+":"+element(item).json())
		}
		slices.Sort(members)
		return sqlValue{jsonValue, "{" + strings.Join(members, ",") + "}"}
	case reflect.Struct:
		return sqlValue{textValue, fmt.Sprint(value.Interface())}
	}
	return sqlValue{jsonValue, fmt.Sprint(value.Interface())}
}

// ValueText writes a value of a query's result, with nothing escaped.
func ValueText(column model.ResultColumn, value any) string {
	return describeValue(value, isDate(column)).text
}

// isDate reports whether a column's times are whole days.
func isDate(column model.ResultColumn) bool {
	return strings.Count(column.Type, "Date") > strings.Count(column.Type, "DateTime")
}
