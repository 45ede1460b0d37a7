package config

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
)

func (d *decoder) checkClusterName(key, name string, cluster model.Cluster) {
	if !model.IsClusterPattern(name) {
		d.failIf(key, model.CheckClusterName(name))
		return
	}
	if model.CheckClusterName(strings.NewReplacer("*", "x", "?", "x").Replace(name)) != nil {
		d.fail(key, "a pattern is a cluster's name in which * stands for any text and ? for one character")
	}
	prices := model.Cluster{Bill: cluster.Bill, Rates: cluster.Rates, Weights: cluster.Weights}
	if len(cluster.Bill.Match) > 0 || !reflect.DeepEqual(cluster, prices) {
		d.fail(key, "a pattern gives only amounts, rates and weights: set the rest under each cluster's own name")
	}
}

func (d *decoder) checkBill(key string, bill model.Bill, currency model.Currency) {
	d.checkAmounts(key, model.BillItem{PerHour: bill.PerHour, PerMonth: bill.PerMonth, Months: bill.Months}, currency)
	for _, driver := range slices.Sorted(maps.Keys(bill.Items)) {
		at, item := join(key+".items", string(driver)), bill.Items[driver]
		d.checkAmounts(at, item, currency)
		switch {
		case item.PerGB == nil && item.PerHour == nil && item.PerMonth == nil && len(item.Months) == 0:
			d.fail(at, "give per_month, per_hour, per_gb or months")
		case item.PerGB == nil:
		case driver.Unit() != "bytes":
			d.fail(at+".per_gb", "%s counts %s, not bytes", driver, driver.Unit())
		case item.PerHour != nil || item.PerMonth != nil:
			d.fail(at, "give only one of per_gb, per_hour and per_month")
		}
	}
}

func (d *decoder) checkAmounts(key string, amounts model.BillItem, currency model.Currency) {
	if amounts.PerHour != nil && amounts.PerMonth != nil {
		d.fail(key, "give per_hour or per_month, not both")
	}
	if amounts.PerMonth != nil {
		_, err := currency.Money(*amounts.PerMonth)
		d.failIf(key+".per_month", err)
	}
	if amounts.PerHour != nil {
		const longestMonth = 31*24 + 1
		if _, err := currency.Money(amounts.PerHour.Mul(decimal.NewFromInt(longestMonth)).Ceil()); err != nil {
			d.fail(key+".per_hour", "a month's bill of %v", err)
		}
	}
	for _, month := range slices.Sorted(maps.Keys(amounts.Months)) {
		_, err := currency.Money(amounts.Months[month])
		d.failIf(join(key+".months", string(month)), err)
	}
}
