package attribute

import (
	"github.com/kubetoll/kubetoll/attribute/internal/identity"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Classify says what kind of caller this is, as a Run under the same rules would.
func Classify(rules model.Rules, caller *model.Caller) model.CallerClass {
	id := identity.Of(rules, caller)
	return model.CallerClass{Kind: id.Kind, Component: id.Component, Home: id.Home}
}
