package main

import (
	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/ask"
	"github.com/kubetoll/kubetoll/internal/model"
)

func newTopCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "top",
		GroupID: inspectGroup,
		Short:   "Show who is loading the apiserver now",
		Long: `Rank the callers of the last five minutes, in one cluster or in all, with their team and
trend. While requests are refused with 429, it tells the cause from the victims.

--format flowcontrol writes a FlowSchema for the heaviest call of each cause or, with none, of
the first caller.`,
		Example: `  kubetoll top
  kubetoll top --cluster prod --from -30m --by throttled
  kubetoll top --cluster prod --format flowcontrol | kubectl apply -f -`,
	}
	return withQuestion(a, command, &ask.Top{}, func(top *model.Top, format string) error { return a.out.Top(top, format) })
}
