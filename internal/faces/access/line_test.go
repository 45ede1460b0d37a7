package access

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestASlowAnswerHoldsUpTheNextOnlyForATurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, began := newLine(1), time.Now()
		var leave func()
		for i := range maxQueries {
			var err error
			if leave, err = l.enter(t.Context()); err != nil || time.Since(began) != time.Duration(i)*longestTurn {
				t.Fatalf("answer %d began after %v (%v)", i, time.Since(began), err)
			}
		}
		patient, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if _, err := l.enter(patient); err == nil {
			t.Fatal("one answer too many began")
		}
		leave()
		began = time.Now()
		if _, err := l.enter(t.Context()); err != nil || time.Since(began) != 0 {
			t.Errorf("the next began after %v (%v)", time.Since(began), err)
		}
	})
}
