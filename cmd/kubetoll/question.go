package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/access"
	"github.com/kubetoll/kubetoll/internal/faces/ask"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
)

// withQuestion makes a command of a question, which the API answers too. show prints it as a table, or in one of its formats.
func withQuestion[Answer any](a *app, command *cobra.Command, question ask.Question[Answer], show func(answer *Answer, format string) error) *cobra.Command {
	check := addQuestion(command, question)
	format := addChoice(command, "format", "how to print", append([]string{"table"}, ask.FormatNames(question)...)...)
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := check(args); err != nil {
			return err
		}
		return answer(command.Context(), a, question, func(answer *Answer) error { return show(answer, format.value) })
	}
	return command
}

// addQuestion adds a question's flags, and returns a function that checks them together with the arguments.
func addQuestion[Answer any](command *cobra.Command, question ask.Question[Answer]) (check func(args []string) error) {
	flags := ask.NewFlags(command.Flags())
	question.Declare(flags)
	required := slices.DeleteFunc(slices.Clone(flags.Arguments), func(argument ask.Argument) bool { return !argument.Required })
	if command.Args = cobra.NoArgs; len(flags.Arguments) > 0 {
		command.Args = cobra.MatchAll(cobra.MinimumNArgs(len(required)), cobra.MaximumNArgs(len(flags.Arguments)))
	}
	for name, choices := range flags.Choices {
		// This fails only for a flag that does not exist.
		_ = command.RegisterFlagCompletionFunc(name, completeWords(choices))
	}
	return func(args []string) error {
		for i, text := range args {
			*flags.Arguments[i].Value = text
		}
		return question.Check()
	}
}

// answer opens the store, unless the question needs none.
func answer[Answer any](ctx context.Context, a *app, question ask.Question[Answer], use func(*Answer) error) error {
	from := func(source access.Source, config *model.Config) error {
		answer, err := question.Answer(ctx, source, config)
		if err != nil {
			return err
		}
		return use(&answer)
	}
	if planned, ok := question.(interface{ Storeless() bool }); ok && planned.Storeless() {
		return from(access.Source{}, nil)
	}
	return a.withServices(ctx, openMode{}, func(svc *services.Set) error { return from(access.Everything(svc), svc.Config.Get()) })
}

// completeWords completes the last word of a list that commas divide.
func completeWords(words []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) (choices []string, _ cobra.ShellCompDirective) {
		for _, word := range words {
			choices = append(choices, typed[:strings.LastIndex(typed, ",")+1]+word)
		}
		return choices, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
}
