package model

import "testing"

func TestAFindingIsKeptByAnySpellingOfItsCaller(t *testing.T) {
	const role = "arn:aws:sts::1:assumed-role/ci"
	f := Finding{User: role, Caller: role, LoggedUser: "ci:17"}
	for typed, want := range map[string][2]bool{
		role: {true, true}, "arn:aws:iam::1:role/ci": {true, true}, "ci:17": {true, false}, "arn:aws:iam::2:role/ci": {}, "": {},
	} {
		if got := [2]bool{f.Passes(Filter{DimUser: {typed}}), f.Passes(Filter{DimCaller: {typed}})}; got != want {
			t.Errorf("%q as a user and as a caller gives %v, want %v", typed, got, want)
		}
	}
}
