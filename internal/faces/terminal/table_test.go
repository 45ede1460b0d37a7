package terminal

import (
	"slices"
	"strings"
	"testing"
)

func TestATableAlignsWideLettersAndEscapesControls(t *testing.T) {
	t.Parallel()
	content := grid{columns: []gridColumn{{title: "team"}, {title: "cost", figure: true}, {title: "note"}}, total: []string{"Total", "12.50"}}
	content.add("支付", "1.00", "a\nb")
	content.add("\x1b[2J", "11.50", "")
	var out strings.Builder
	if err := content.write(&out); err != nil {
		t.Fatal(err)
	}
	const want = `TEAM      COST  NOTE
支付      1.00  a\nb
\x1b[2J  11.50
────────────────────
Total    12.50
`
	if out.String() != want {
		t.Errorf("got\n%swant\n%s", out.String(), want)
	}
}

func TestOnlyNamesGiveWayToANarrowTerminal(t *testing.T) {
	t.Parallel()
	content := grid{columns: []gridColumn{{title: "user"}, {title: "when", whole: true}, {title: "cost", figure: true}}}
	for limit, want := range map[int][]int{0: {60, 30, 20}, 200: {60, 30, 20}, 80: {26, 30, 20}, 40: {narrowestName, 30, 20}} {
		widths := []int{60, 30, 20}
		if content.fit(widths, limit); !slices.Equal(widths, want) {
			t.Errorf("%d columns give the widths %v, want %v", limit, widths, want)
		}
	}
	if got := shorten("system:serviceaccount:web:poller", 20); got != "syste…unt:web:poller" {
		t.Errorf("a name is shortened to %q", got)
	}
}
