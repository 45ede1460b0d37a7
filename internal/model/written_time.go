package model

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// dateAndClock matches 2026-01-05 10:00:00.123 UTC, 1/5/2026, 10:00 AM and 5.1.2026 10:00:00,123+01.
var dateAndClock = regexp.MustCompile(`^(.+?)(?:T|,? +(?:@ |at )?)(\d\d?)[:.](\d\d)(?:[:.](\d\d)(?:[.,](\d{1,12}))?)?` +
	`[ \x{a0}\x{202f}]?([AaPp][Mm])? ?(Z|UTC|GMT)?(?:([-+])(\d\d):?(\d\d)?)?( ?[A-Za-z/_]{3,})?$`)

// WrittenTime is a date with a time of day, as exports and spreadsheets write it.
type WrittenTime struct {
	// Date is left as text, since its order depends on who wrote it.
	Date string
	// Clock counts from the date's midnight in UTC, which is assumed unless Zoned is set.
	Clock time.Duration
	Zoned bool
	// NamesZone is set for a name such as CST without an offset, which may mean several zones.
	NamesZone bool
	// Half is AM or PM as it was written, and Decimals counts the digits after the second.
	Half     string
	Decimals int
}

// SplitTime reports false if the text does not end in a time of day.
func SplitTime(text string) (WrittenTime, bool) {
	m := dateAndClock.FindStringSubmatch(text)
	if m == nil {
		return WrittenTime{}, false
	}
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits) // An absent part is zero.
		return n
	}
	hour, minute, second, half, sign := number(m[2]), number(m[3]), number(m[4]), m[6], m[8]
	valid := hour < 24 && minute < 60 && second < 60 || hour == 24 && minute+second == 0
	if half != "" {
		if hour %= 12; strings.EqualFold(half, "PM") {
			hour += 12
		}
	}
	minutes := (hour-number(sign+m[9]))*60 + minute - number(sign+m[10])
	return WrittenTime{
		Date: m[1], Clock: time.Duration(minutes*60+second)*time.Second + time.Duration(number((m[5] + "000000000")[:9])),
		Zoned: m[7]+sign != "", NamesZone: m[11] != "" && sign == "", Half: half, Decimals: len(m[5]),
	}, valid
}
