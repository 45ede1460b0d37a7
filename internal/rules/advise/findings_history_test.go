package advise

import (
	"slices"
	"testing"

	"github.com/kubetoll/kubetoll/internal/model"
)

func TestEachKindOfFindingCanBeNamed(t *testing.T) {
	var detected []model.FindingKind
	for _, rule := range findingRules() {
		detected = append(detected, rule.kind)
	}
	if !slices.Equal(detected, model.FindingKinds()) {
		t.Errorf("the rules detect %v, and the model lists %v", detected, model.FindingKinds())
	}
}

func TestOnlyHoursWithRequestsShowThatAFindingIsFixed(t *testing.T) {
	known := model.FindingRecord{Finding: model.Finding{Kind: "hot-get", FirstSeen: model.Hour, LastSeen: model.Day, Cost: 700}}
	review := Review{Known: []model.FindingRecord{known}}
	// The cluster was silent for a week.
	for hour := range model.Micros(fixedAfterHours) {
		if changed := review.Changes(); len(changed) > 0 {
			t.Fatalf("after %d hours: %+v", hour, changed)
		}
		review.Hours = append(review.Hours, 8*model.Day+hour*model.Hour)
	}
	if changed := review.Changes(); len(changed) != 1 || !changed[0].Fixed || changed[0].Cost != 700 {
		t.Errorf("got %+v", changed)
	}
}
