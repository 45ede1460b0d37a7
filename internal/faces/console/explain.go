package console

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/shopspring/decimal"
	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/report"
)

const (
	explainedCalls = 8
	explainedRows  = 15
)

type explainView struct {
	drill
	// Explanation is nil if the place has no cost in either period.
	*model.Explanation
	Waterfall *waterfall
	Prices    []priceRow
	// OwnCPU is the place's part of the control plane's.
	OwnCPU                    float64
	CPUEvidence, ByteEvidence string
	Callers                   []model.CallerChange
	Calls                     []model.CallUse
	Owned                     []model.OwnerMatch
	Bookings                  []model.Booking
	OwnerPager, BookingPager  pager
}

// priceRow is one driver over all clusters and months.
type priceRow struct {
	Title, Quantity, Price, Reason string
	// WasQuantity and WasPrice are empty without a period before.
	WasQuantity, WasPrice string
	Cost                  model.Money
}

func explain(v *visit) (answer, error) {
	view := &explainView{drill: readDrill(v)}
	if verb := v.query.Get("verb"); verb != "" && view.has(model.DimComponent) {
		view.intoCall(verb, v.query.Get("resource"))
	}
	shown := page{template: "explain", title: view.Name() + ": why this cost?", view: view}
	view.Crumbs = append(view.Crumbs, crumb{Name: "Why"})
	var (
		e       model.Explanation
		outlook model.Report
		group   errgroup.Group
	)
	group.Go(func() (err error) {
		query := report.ExplainQuery{ReportQuery: v.reportQuery(view.filter), Brief: true}
		query.Compare = v.comparison
		e, err = v.permitted.Explain(v.ctx, query)
		return err
	})
	if v.interval.Contains(now()) {
		group.Go(func() (err error) {
			by, _, _ := view.nextLevel(v)
			outlook, err = view.table(v, by)
			return err
		})
	}
	if err := group.Wait(); errors.As(err, new(model.Absent)) {
		return shown, nil
	} else if err != nil {
		return nil, err
	}
	view.describe(v, &e)
	if e.Change != nil {
		view.Waterfall, view.Callers = changeWaterfall(v, &e, &outlook), slices.Concat(e.Change.Grew, e.Change.Shrank)
	}
	return shown, nil
}

func (view *explainView) describe(v *visit, e *model.Explanation) {
	part := func(some, all int64) float64 { return float64(some) / float64(max(all, 1)) }
	view.Explanation, view.Prices, view.Calls = e, priceRows(e), e.CPU.Calls[:min(len(e.CPU.Calls), explainedCalls)]
	view.OwnCPU, view.CPUEvidence = part(e.CPU.Own.Total(), e.CPU.All), model.CalibrationText(part(e.CPU.Own.Calibrated, e.CPU.Own.Total()))
	view.ByteEvidence = (&model.Statement{Basis: model.Basis{Evidence: e.Evidence}}).EvidenceMix()
	view.Owned, view.OwnerPager = paginateBy(v, "owners", explainedRows, e.Owners)
	view.Bookings, view.BookingPager = paginateBy(v, "bookings", explainedRows, e.Booked)
}

// changeWaterfall ends where Costs does: in a running month, at its forecast.
func changeWaterfall(v *visit, e *model.Explanation, outlook *model.Report) *waterfall {
	w, c := &waterfall{currency: e.Currency}, e.Change
	w.total(v.Words(c.Before), c.Previous)
	w.step("owner", "A change of owner", "Namespaces that came or went", c.Owner)
	w.step("own", "Own usage", "Asking more or less of the control plane", c.OwnUsage)
	w.step("others", "Others' usage", "The more they use, the more they carry", c.OthersUsage)
	w.step("bill", "The bill", "What the control plane costs, or its rates", c.Bill)
	if !outlook.HasForecast || outlook.Total.Forecast == e.Total.Cost {
		w.total(v.PeriodName(), e.Total.Cost)
		return w.layOut()
	}
	w.Forecasts = true
	w.total(v.PeriodName()+" so far", e.Total.Cost)
	w.step("rest", "The rest of the month", "If it goes on as it has", outlook.Total.Forecast-e.Total.Cost)
	w.total("Month-end forecast", outlook.Total.Forecast)
	return w.layOut()
}

func priceRows(e *model.Explanation) (rows []priceRow) {
	byDriver := map[model.Driver][]model.PoolShare{}
	for _, pool := range e.Pools {
		byDriver[pool.Driver] = append(byDriver[pool.Driver], pool)
	}
	for driver, pools := range byDriver {
		sum, spec := sumPools(pools), driver.Spec()
		row := priceRow{Title: spec.Title, Quantity: spec.Text(sum.Quantity), Price: priceText(e.Currency, driver, sum.UnitPrice), Cost: sum.Cost}
		var was *model.PoolChange
		if e.Change != nil {
			if at := slices.IndexFunc(e.Change.Pools, func(pool model.PoolChange) bool { return pool.Driver == driver }); at >= 0 {
				was = &e.Change.Pools[at]
				row.WasQuantity, row.WasPrice = spec.Text(was.Quantity), priceText(e.Currency, driver, was.UnitPrice)
			}
		}
		if row.Reason = priceReason(e.Currency, sum, was); len(pools) > 1 {
			row.Reason += " It is the mean over the clusters and months."
		}
		if !e.Priced || !sum.UnitPrice.IsZero() || sum.Cost != 0 {
			rows = append(rows, row)
		}
	}
	slices.SortFunc(rows, func(a, b priceRow) int { return cmp.Or(cmp.Compare(b.Cost, a.Cost), cmp.Compare(a.Title, b.Title)) })
	return rows
}

// sumPools weighs the unit prices by the subject's quantities.
func sumPools(pools []model.PoolShare) model.PoolShare {
	sum, worth := pools[0], pools[0].Quantity.Mul(pools[0].UnitPrice)
	for _, pool := range pools[1:] {
		sum.Quantity, sum.PoolQuantity = sum.Quantity.Add(pool.Quantity), sum.PoolQuantity.Add(pool.PoolQuantity)
		sum.Cost, sum.PoolCost, sum.FixedPrice = sum.Cost+pool.Cost, sum.PoolCost+pool.PoolCost, sum.FixedPrice && pool.FixedPrice
		if worth = worth.Add(pool.Quantity.Mul(pool.UnitPrice)); sum.Quantity.IsPositive() {
			sum.UnitPrice = worth.DivRound(sum.Quantity, model.UnitPriceDecimals)
		}
	}
	return sum
}

func priceText(currency model.Currency, driver model.Driver, price decimal.Decimal) string {
	if price.IsZero() {
		return "–"
	}
	amount, unit := driver.Spec().PricePer(price)
	if whole, err := strconv.ParseInt(amount, 10, 64); err == nil {
		amount = comma(whole)
	}
	return withCurrency(currency, amount) + " / " + unit
}

// priceReason gives amounts only where the viewer may see the pool's.
func priceReason(currency model.Currency, pool model.PoolShare, was *model.PoolChange) string {
	reason := "This driver's part of the bill, divided by everyone's usage."
	switch {
	case pool.Driver.Index() < 0:
		return "The bill for time in which nothing was charged."
	case pool.FixedPrice:
		return "Set by the rate card, or by a limit on the price."
	case pool.PoolCost != 0:
		reason = money(currency, pool.PoolCost) + " of the bill, divided by everyone's " + pool.Driver.Spec().Text(pool.PoolQuantity) + "."
	}
	if was != nil {
		reason += " That part " + movement(was.BillChange) + ", and that usage " + movement(was.LoadChange) + "."
	}
	return reason
}

func movement(part float64) string {
	switch {
	case math.Abs(part) < 0.0005:
		return "stayed the same"
	case part < 0:
		return "fell by " + model.ShareText(-part)
	}
	return "rose by " + model.ShareText(part)
}
