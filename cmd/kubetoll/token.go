package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/terminal"
	"github.com/kubetoll/kubetoll/internal/ground/credentials"
	"github.com/kubetoll/kubetoll/internal/model"
)

// tokenCommands share the flags of `token`'s subcommands.
type tokenCommands struct {
	app           *app
	credentials   credentialsFlag
	cluster, team string
	admin         bool
}

func newTokenCommand(a *app) *cobra.Command {
	t := &tokenCommands{app: a}
	command := &cobra.Command{
		Use:     "token",
		GroupID: operateGroup,
		Short:   "Create, list, rotate and revoke tokens",
		Long: `A cluster's token lets it send events. A team's token, or an admin's, opens the console.
Only hashes are kept, so a token is shown once. Running processes follow changes at once.`,
		Example: `  kubetoll token create --team checkout
  kubetoll token rotate --cluster prod --grace 48h
  kubetoll token revoke 7kq2m4xa`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	t.credentials.register(command.PersistentFlags())
	command.AddCommand(t.create(), t.list(), t.rotate(), t.revoke())
	return command
}

func (t *tokenCommands) create() *cobra.Command {
	return t.withGrant(&cobra.Command{
		Use: "create", Short: "Print a new token", Example: "  kubetoll token create --cluster prod", Args: cobra.NoArgs,
	}, func(tokens *credentials.Tokens, _ []string) error {
		grant, err := t.grant()
		if err != nil {
			return err
		}
		return t.print(tokens.Issue(grant))
	})
}

func (t *tokenCommands) rotate() *cobra.Command {
	command := &cobra.Command{
		Use: "rotate", Short: "Print a new token, and let the earlier ones expire",
		Example: "  kubetoll token rotate --cluster prod --grace 48h", Args: cobra.NoArgs,
	}
	grace := command.Flags().Duration("grace", 24*time.Hour, "how long the earlier tokens go on working")
	return t.withGrant(command, func(tokens *credentials.Tokens, _ []string) error {
		grant, err := t.grant()
		if err == nil && *grace < 0 {
			err = model.Mistakef("--grace must not be negative")
		}
		if err == nil {
			err = t.print(tokens.Rotate(grant, *grace))
		}
		if err == nil {
			fmt.Fprintf(t.app.stderr, "The earlier tokens for %s stop working within %s.\n", terminal.Printable(grant.String()), *grace)
		}
		return err
	})
}

func (t *tokenCommands) revoke() *cobra.Command {
	return t.withGrant(&cobra.Command{
		Use: "revoke [ID]", Short: "End one token, or all of a cluster, a team or the admins",
		Example: "  kubetoll token revoke 7kq2m4xa\n  kubetoll token revoke --cluster staging", Args: cobra.MaximumNArgs(1),
	}, func(tokens *credentials.Tokens, ids []string) error {
		grant, err := t.grant()
		if (err == nil) == (len(ids) == 1) {
			return model.Mistakef("give an ID from kubetoll token list, or one of --cluster, --team and --admin")
		}
		revoked, err := tokens.Revoke(func(token credentials.Token) bool {
			return len(ids) == 1 && token.ID == ids[0] || token.Grant == grant
		})
		if err == nil {
			fmt.Fprintf(t.app.stderr, "Tokens revoked: %d\n", revoked)
		}
		return err
	})
}

func (t *tokenCommands) list() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the tokens", Example: "  kubetoll token list", Args: cobra.NoArgs}
	format := addChoice(command, "format", "output format", "table", "json")
	return t.withTokens(command, func(tokens *credentials.Tokens, _ []string) error {
		all, err := tokens.List()
		if err != nil {
			return err
		}
		return t.app.out.Tokens(all, format.value)
	})
}

func (t *tokenCommands) withTokens(command *cobra.Command, run func(*credentials.Tokens, []string) error) *cobra.Command {
	command.RunE = func(_ *cobra.Command, args []string) error {
		dir, err := t.credentials.resolve(t.app)
		if err != nil {
			return err
		}
		return run(credentials.OpenTokens(dir), args)
	}
	return command
}

func (t *tokenCommands) withGrant(command *cobra.Command, run func(*credentials.Tokens, []string) error) *cobra.Command {
	command.Flags().StringVar(&t.cluster, "cluster", "", "for sending the events of the cluster of this `name`")
	command.Flags().StringVar(&t.team, "team", "", "for the console's pages of the team of this `name`")
	command.Flags().BoolVar(&t.admin, "admin", false, "for all of the console")
	command.MarkFlagsMutuallyExclusive("cluster", "team", "admin")
	return t.withTokens(command, run)
}

func (t *tokenCommands) grant() (credentials.Grant, error) {
	switch {
	case t.cluster != "":
		if err := model.CheckClusterName(t.cluster); err != nil {
			return credentials.Grant{}, model.Mistakef("%w", err)
		}
		return credentials.Grant{Role: credentials.Cluster, Name: t.cluster}, nil
	case t.team != "":
		return credentials.Grant{Role: credentials.Team, Name: t.team}, nil
	case t.admin:
		return credentials.Grant{Role: credentials.Admin}, nil
	}
	return credentials.Grant{}, model.Mistakef("give one of --cluster, --team and --admin")
}

func (t *tokenCommands) print(secret string, err error) error {
	if err == nil {
		_, err = fmt.Fprintln(t.app.stdout, secret)
	}
	return err
}
