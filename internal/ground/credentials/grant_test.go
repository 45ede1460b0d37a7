package credentials

import (
	"cmp"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestATokenCoversSeveralTeamsUntilItExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tokens, both := OpenTokens(t.TempDir()), ForTeams("search", "ml", "search")
		expect := func(secret string, err error, want string) {
			t.Helper()
			grant, verifyErr := tokens.Verify(secret)
			if got := fmt.Sprint(grant, cmp.Or(err, verifyErr)); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		first, err := tokens.Issue(both, time.Now().Add(48*time.Hour))
		expect(first, err, "teams ml, search <nil>")
		time.Sleep(24 * time.Hour)
		second, err := tokens.Rotate(ForTeams("ml", "search"), time.Time{}, time.Hour)
		time.Sleep(47 * time.Hour)
		expect(first, nil, " the token expired at 2000-01-02T01:00:00Z")
		expect(second, err, "teams ml, search <nil>")
		time.Sleep(time.Hour)
		expect(second, nil, " the token expired at 2000-01-04T00:00:00Z")
	})
}
