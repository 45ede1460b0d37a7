package model

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/shopspring/decimal"
)

// Money is an amount in a currency's minor unit: cents, yen or fils.
type Money int64

// MaxMoney bounds a bill, so that thousands of them still add up without overflow.
const MaxMoney Money = 1e15

// Currency is an ISO 4217 code. Empty means USD.
type Currency string

// The ISO 4217 currencies by their number of decimals.
const (
	noDecimals    = "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX VND VUV XAF XOF XPF"
	threeDecimals = "BHD IQD JOD KWD LYD OMR TND"
	twoDecimals   = `AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BMD BND BOB BRL BSD BTN BWP BYN BZD CAD CDF CHF
		CNY COP CRC CUP CVE CZK DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS GIP GMD GTQ GYD HKD HNL HTG HUF IDR ILS
		INR IRR JMD KES KGS KHR KPW KYD KZT LAK LBP LKR LRD LSL MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MYR MZN
		NAD NGN NIO NOK NPR NZD PAB PEN PGK PHP PKR PLN QAR RON RSD RUB SAR SBD SCR SDG SEK SGD SHP SLE SOS SRD SSP STN
		SVC SYP SZL THB TJS TMT TOP TRY TTD TWD TZS UAH USD UYU UZS VED VES WST XCD XCG YER ZAR ZMW ZWG`
)

// ParseCurrency reads a code in either case.
func ParseCurrency(text string) (Currency, error) {
	code := strings.ToUpper(text)
	if !slices.Contains(strings.Fields(noDecimals+" "+twoDecimals+" "+threeDecimals), code) {
		return "", fmt.Errorf("%q is not an ISO 4217 currency code, such as USD, EUR or JPY", text)
	}
	return Currency(code), nil
}

// Code returns the three letters.
func (c Currency) Code() string { return cmp.Or(string(c), "USD") }

// Decimals is the number of digits in the minor unit.
func (c Currency) Decimals() int32 {
	switch {
	case strings.Contains(noDecimals, c.Code()):
		return 0
	case strings.Contains(threeDecimals, c.Code()):
		return 3
	}
	return 2
}

// Decimal returns an amount in whole currency units.
func (c Currency) Decimal(amount Money) decimal.Decimal {
	return decimal.New(int64(amount), -c.Decimals())
}

// Format writes an amount with exactly the currency's decimals, and no symbol or separators.
func (c Currency) Format(amount Money) string { return c.Decimal(amount).StringFixed(c.Decimals()) }

// Money converts whole currency units. It refuses what it would have to round.
func (c Currency) Money(amount decimal.Decimal) (Money, error) {
	minor := amount.Shift(c.Decimals())
	if !minor.IsInteger() {
		return 0, fmt.Errorf("%s has too many decimals: %s has %d", amount, c.Code(), c.Decimals())
	}
	if minor.Abs().GreaterThan(decimal.NewFromInt(int64(MaxMoney))) {
		return 0, fmt.Errorf("%s is over the limit of %s", amount, c.Format(MaxMoney))
	}
	return Money(minor.IntPart()), nil
}

// Parse reads an amount as people type it, such as "$1,873.20". It may be negative.
func (c Currency) Parse(text string) (Money, error) {
	amount, err := parseAmount(text, c.Decimals() > 0)
	if err == nil {
		err = c.CheckUnit(amount.Unit)
	}
	if err != nil {
		return 0, err
	}
	return c.Money(amount.Decimal)
}

// The bounds keep a short text from standing for a number of millions of digits.
var decimalPattern = regexp.MustCompile(`^[-+]?(\d{1,30}(\.\d{0,30})?|\.\d{1,30})([eE][-+]?\d{1,2})?$`)

// ParseDecimal reads a plain number, as programs write it. ParseAmount reads those that people type.
func ParseDecimal(text string) (decimal.Decimal, error) {
	text = strings.TrimSpace(text)
	if !decimalPattern.MatchString(text) {
		return decimal.Zero, fmt.Errorf("%.70q is not a number: write it like 1873.20, with a decimal point and no separators or symbols", text)
	}
	return decimal.NewFromString(text)
}
