package e2e

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/chromedp/chromedp"
	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
)

// plainAmount is a page's first figure in a text as JSON writes it.
func plainAmount(text string) string {
	first, _, _ := strings.Cut(text, " ")
	return strings.NewReplacer("$", "", ",", "", "+", "", "−", "-").Replace(first)
}

func (p fleetPages) amount(selector string) string { return plainAmount(p.text(selector)) }

func sumOf(texts string) string {
	var sum decimal.Decimal
	for text := range strings.SplitSeq(texts, " | ") {
		sum = sum.Add(decimal.RequireFromString(plainAmount(text)))
	}
	return sum.StringFixed(2)
}

// column has one figure of each row of #rows, by the row's name.
func (p fleetPages) column(label string) map[string]string {
	figures, texts := map[string]string{}, strings.Split(p.text("#rows [data-label='"+label+"']"), " | ")
	for i, name := range strings.Split(p.text("#rows tbody th .name:not(small)"), " | ") {
		figures[name] = plainAmount(texts[i])
	}
	return figures
}

// answer is any command's JSON.
type answer struct {
	Rows          []map[string]any
	Total, Change map[string]any
	Range         map[string]any
	Cost, Posted  string
	Score         float64
}

func (p fleetPages) ask(command string) answer {
	p.Helper()
	return decodeOutput[answer](p.T, p.site.cli, strings.Fields(command)...)
}

// field is like column. It leaves out the rows that only the period before, or a statement, has.
func (a answer) field(name string, keys ...string) map[string]string {
	figures := map[string]string{}
	for _, row := range a.Rows {
		var key []string
		for _, field := range keys {
			key = append(key, fmt.Sprint(row[field]))
		}
		if row["requests"] != 0.0 || row["cost"] != "0.00" {
			figures[strings.Join(key, " ")] = fmt.Sprint(row[name])
		}
	}
	return figures
}

func (p fleetPages) visit(path string) { p.b.load(p.T, chromedp.Navigate(p.site.url+path)) }

func (p fleetPages) same(what string, want any, others ...any) {
	p.Helper()
	for _, other := range others {
		expectSame(p.T, what, want, other)
	}
}

// figuresAgree compares each figure that two pages, or a page and a command, both show.
func (p fleetPages) figuresAgree() {
	p.costsAgree()
	p.visit("/?month=2025-03")
	byTeam := p.column("Cost")
	p.visit("/budgets?month=2025-03")
	budgets := p.ask("budgets --month 2025-03")
	p.same("budgets' costs", map[string]string{"storefront": byTeam["storefront"], "ml": byTeam["ml"]}, p.column("Cost"), budgets.field("cost", "team"))
	p.same("budgets", budgets.field("budget", "team"), p.column("Budget"))

	p.visit("/?month=2025-03&cluster=prod")
	byTeam, posted := p.column("Cost"), p.column("Posted")
	p.visit("/statements?month=2025-03&cluster=prod")
	charges, totals := p.column("Charges"), p.column("Total")
	for team := range byTeam {
		p.same("what a statement charges "+team, []string{byTeam[team], posted[team]}, []string{charges[team], totals[team]})
	}
	p.same("a statement's total", p.amount(".total"), sumOf(p.text("#rows [data-label=Total]")), p.amount("#clusters [data-label=Total]"))
	p.visit("/statements?month=2025-03&cluster=prod&team=ml")
	p.same("a team's statement", posted["ml"], p.amount(".total"), sumOf(p.text("#lines [data-label=Cost]")), p.ask("explain --team ml --month 2025-03 --cluster prod").Posted)

	p.visit("/findings?month=2025-03")
	var listed, shown []string
	for _, row := range p.ask("findings --month 2025-03").Rows {
		listed = append(listed, fmt.Sprint(row["cost"]), fmt.Sprint(row["id"]))
	}
	for text := range strings.SplitSeq(p.text(".price :is(b, code)"), " | ") {
		shown = append(shown, plainAmount(text))
	}
	p.same("findings", listed, shown)

	p.visit("/health?month=2025-03")
	p.same("the score", model.ScoreText(p.ask("health --month 2025-03 --cluster prod").Score), p.text("#score"), p.column("Score")["prod"])
	p.visit("/size?month=2025-03&cluster=prod")
	p.same("Helm values", p.site.cli.Run("size", "--month", "2025-03", "--cluster", "prod", "--format", "helm"), p.b.text(p.T, "#helm pre"))
	p.visit("/live?until=2025-03-31T21:00:00Z")
	top := p.ask("top --from 2025-03-31T20:55:00Z --to 2025-03-31T21:00:00Z")
	p.same("callers' requests", top.field("requests", "caller"), p.column("Requests"))
	p.same("callers' 429s", top.field("throttled", "caller"), p.column("429s"))
}

// costsAgree goes down from all costs to a list of requests, in an open month beside a closed one.
func (p fleetPages) costsAgree() {
	place, flags, above := url.Values{"month": {"2025-03"}}, " --month 2025-03", []string(nil)
	for _, level := range [][2]string{{"team", "storefront"}, {"namespace", "web"}, {"component", "app"}, {"verb,resource", "get configmaps"}} {
		p.visit("/?" + place.Encode())
		report, keys := p.ask("report --compare previous --by "+level[0]+flags), strings.Split(level[0], ",")
		head := []string{p.amount("#total"), p.amount("#previous"), p.amount("#change")}
		p.same("the head of "+place.Encode(), head, []string{fmt.Sprint(report.Total["cost"]), fmt.Sprint(report.Total["previous"]), fmt.Sprint(report.Total["change"])})
		if above != nil {
			p.same("the row that leads to "+place.Encode(), head, above)
		}
		above = nil
		for _, figure := range [][2]string{{"Cost", "cost"}, {"Before", "previous"}, {"Change", "change"}} {
			column := p.column(figure[0])
			p.same(figure[0]+" by "+level[0], report.field(figure[1], keys...), column)
			above = append(above, column[level[1]])
		}
		drivers, cpu := p.text(".drivers b"), p.text("#cpu")
		p.same("the parts of "+place.Encode(), head[0], sumOf(p.text("#rows [data-label=Cost]")), sumOf(drivers), sumOf(p.text(".tip .strong span:last-child")))

		p.b.follow(p.T, "Why?")
		p.same("the explanation of "+place.Encode(), head, []string{p.amount("#total"), p.amount(".waterfall li:first-child b"), p.amount("#change")})
		p.same("its steps", head[2], sumOf(p.text(".waterfall [id] b")))
		p.same("its drivers and CPU", []string{drivers, cpu}, []string{p.text("#prices [data-label=Cost]"), p.text("#cpu")})
		if len(place) == 2 {
			e := p.ask("explain" + flags)
			p.same("the command's explanation", fmt.Sprint(e.Cost, " ", e.Change["owner"], " ", e.Change["own_usage"], " ", e.Change["others_usage"], " ", e.Change["bill"]),
				strings.Join([]string{head[0], p.amount("#owner b"), p.amount("#own b"), p.amount("#others b"), p.amount("#bill b")}, " "))
			p.same("its range", true, strings.Contains(strings.ReplaceAll(p.text("#range"), ",", ""), fmt.Sprintf("$%s to $%s", e.Range["low"], e.Range["high"])))
		}
		for i, value := range strings.Fields(level[1]) {
			place.Set(keys[i], value)
		}
		flags += " --" + level[0] + " " + level[1]
	}
	p.visit("/requests?" + place.Encode())
	p.same("the requests behind a row", above[0], p.amount("#total"))
}
