package billing

import (
	"math"

	"github.com/kubetoll/kubetoll/internal/model"
)

// kindOfUse is usage that one mistake of an estimate touches alike.
type kindOfUse struct {
	verb, resource string
	evidence       model.Evidence
}

func kindOf(row *model.ReportRow) kindOfUse {
	return kindOfUse{row.Values[0], row.Values[1], model.Evidence(row.Values[2])}
}

const (
	// nineInTen is how many standard deviations to each side hold nine in ten of a normal distribution.
	nineInTen = 1.645
	// hardwareDoubt is how far another machine's seconds lie from the model's. It cancels out of a share.
	hardwareDoubt = 0.5
)

// doubt is the standard deviation of the logarithm of a kind's estimated quantity over its true one.
// docs/cost-method.md says how often the ranges that follow from it hold.
func (k kindOfUse) doubt(driver model.Driver, fit *model.CPUFit) float64 {
	// What a list or a watch holds is not in the log.
	sized := k.verb == "list" || k.verb == "watch"
	switch calibrated := k.evidence == model.Calibrated; {
	case k.evidence == model.Measured:
		return 0
	case driver == model.CPUDriver && calibrated:
		// Without a whole window between two scrapes, nothing shows that the fit is better than the model.
		return math.Hypot(0.2, min(1-fit.Closeness(), 0.3))
	case driver == model.CPUDriver && sized:
		return 0.35
	case driver == model.CPUDriver:
		return 0.25
	case driver.Spec().Measure != model.InBytes:
		return 0
	case calibrated:
		return 0.25
	}
	return 0.7
}

// tally sums a quantity whose kinds err independently.
type tally struct{ sum, squares float64 }

func (t *tally) add(amount, doubt float64) {
	t.sum, t.squares = t.sum+amount, t.squares+amount*amount*doubt*doubt
}

// variance is that of the sum's logarithm.
func (t tally) variance() float64 { return t.squares / max(t.sum*t.sum, 1) }

// rangeOf moves the subject's quantity against everyone else's, as far as the doubts of both allow.
func (u *uses) rangeOf(pool *model.PoolShare) model.CostRange {
	d := pool.Driver.Index()
	if d < 0 {
		return model.CostRange{Low: pool.Cost, High: pool.Cost}
	}
	var (
		kinds       []kindOfUse
		amounts     = map[kindOfUse][2]float64{}
		own, others tally
		ownModelled float64
	)
	for side, rows := range [][]model.ReportRow{u.own, u.all} {
		for i := range rows {
			kind := kindOf(&rows[i])
			sums, seen := amounts[kind]
			if !seen {
				kinds = append(kinds, kind)
			}
			sums[side] += float64(rows[i].Amounts()[d])
			amounts[kind] = sums
		}
	}
	for _, kind := range kinds {
		mine, all, doubt := amounts[kind][0], amounts[kind][1], kind.doubt(pool.Driver, &u.fit)
		own.add(mine, doubt)
		others.add(max(all-mine, 0), doubt)
		if kind.evidence == model.Modelled {
			ownModelled += mine
		}
	}
	variance, share := own.variance()+others.variance(), own.sum/max(own.sum+others.sum, 1)
	var unexplained float64
	if pool.Driver == model.CPUDriver && u.fit.Explained > 0 {
		// Some of what the fit leaves to the platform is the requests' after all. It can only raise their cost.
		unexplained = (1 - ownModelled/max(own.sum, 1)) * math.Log(u.fit.Measured/u.fit.Explained) / 2
	}
	if pool.FixedPrice {
		// Others' usage does not move the price.
		if variance, share = own.variance(), 0; pool.Driver == model.CPUDriver {
			variance += math.Pow(hardwareDoubt*ownModelled/max(own.sum, 1), 2)
		}
	}
	costAt := func(logarithm float64) model.Money {
		factor := math.Exp(logarithm)
		return pool.Cost + model.Money(math.Round(float64(pool.Cost)*(factor/(1+share*(factor-1))-1)))
	}
	margin := nineInTen * math.Sqrt(variance)
	return model.CostRange{Low: costAt(-margin), High: costAt(margin + max(unexplained, 0))}
}

// joinRanges puts the pools' doubts around a cost. A driver's estimates err alike in every month, and apart from another's.
func joinRanges(cost model.Money, pools []model.PoolShare) model.CostRange {
	var below, above float64
	for _, driver := range model.Drivers() {
		var down, up model.Money
		for i := range pools {
			if pool := &pools[i]; pool.Driver == driver {
				down, up = down+pool.Cost-pool.Range.Low, up+pool.Range.High-pool.Cost
			}
		}
		below, above = math.Hypot(below, float64(down)), math.Hypot(above, float64(up))
	}
	return model.CostRange{Low: cost - model.Money(math.Round(below)), High: cost + model.Money(math.Round(above))}
}
