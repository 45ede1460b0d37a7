package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/query"
	"github.com/kubetoll/kubetoll/internal/faces/terminal"
	"github.com/kubetoll/kubetoll/internal/ground/credentials"
	"github.com/kubetoll/kubetoll/internal/model"
)

// tokenCommands share the flags of `token`'s subcommands.
type tokenCommands struct {
	app             *app
	credentials     credentialsFlag
	clusters, teams []string
	admin, viewer   bool
	expires         string
}

func newTokenCommand(a *app) *cobra.Command {
	t := &tokenCommands{app: a}
	command := &cobra.Command{
		Use:     "token",
		GroupID: operateGroup,
		Short:   "Create, list, rotate and revoke tokens",
		Long: `A cluster's token lets it send events. The others open the console and the API: a team's
shows the teams that it names, a viewer's all of them, and an admin's kubetoll's own setup too.
Only hashes are kept, so a token is shown once. Running processes follow changes at once.`,
		Example: `  kubetoll token create --team checkout
  kubetoll token create --team ml --team search --expires 90d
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
	command := &cobra.Command{
		Use: "create", Short: "Print a new token", Args: cobra.NoArgs,
		Example: "  kubetoll token create --cluster prod\n  kubetoll token create --viewer --expires 2027-06-30",
	}
	t.addExpiry(command, "never")
	return t.withGrant(command, func(tokens *credentials.Tokens, _ []string) error {
		grant, expires, err := t.grantUntil()
		if err != nil {
			return err
		}
		return t.print(tokens.Issue(grant, expires))
	})
}

func (t *tokenCommands) rotate() *cobra.Command {
	command := &cobra.Command{
		Use: "rotate", Short: "Print a new token, and let the earlier ones expire",
		Example: "  kubetoll token rotate --cluster prod --grace 48h", Args: cobra.NoArgs,
	}
	grace := command.Flags().Duration("grace", 24*time.Hour, "how long the earlier tokens go on working")
	t.addExpiry(command, "as long as the one that it replaces")
	return t.withGrant(command, func(tokens *credentials.Tokens, _ []string) error {
		grant, expires, err := t.grantUntil()
		if err == nil && *grace < 0 {
			err = model.Mistakef("--grace must not be negative")
		}
		if err == nil {
			err = t.print(tokens.Rotate(grant, expires, *grace))
		}
		if err == nil {
			fmt.Fprintf(t.app.stderr, "The earlier tokens for %s stop working within %s.\n", terminal.Printable(grant.String()), *grace)
		}
		return err
	})
}

func (t *tokenCommands) revoke() *cobra.Command {
	return t.withGrant(&cobra.Command{
		Use: "revoke [ID]", Short: "End one token, or all of a cluster, a team, the viewers or the admins",
		Example: "  kubetoll token revoke 7kq2m4xa\n  kubetoll token revoke --cluster staging", Args: cobra.MaximumNArgs(1),
	}, func(tokens *credentials.Tokens, ids []string) error {
		grant, err := t.grant()
		if err != nil && !errors.Is(err, errNoGrant) {
			return err
		} else if (err == nil) == (len(ids) == 1) {
			return model.Mistakef("give an ID from kubetoll token list, or one of --cluster, --team, --viewer and --admin")
		}
		revoked, err := tokens.Revoke(func(token credentials.Token) bool {
			return len(ids) == 1 && token.ID == ids[0] || token.Overlaps(grant)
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
	command.Flags().StringArrayVar(&t.clusters, "cluster", nil, "for sending the events of the cluster of this `name`")
	command.Flags().StringArrayVar(&t.teams, "team", nil, "for seeing the team of this `name`; may be repeated")
	command.Flags().BoolVar(&t.viewer, "viewer", false, "for seeing all teams and clusters")
	command.Flags().BoolVar(&t.admin, "admin", false, "for seeing all, and kubetoll's own setup")
	command.MarkFlagsMutuallyExclusive("cluster", "team", "viewer", "admin")
	return t.withTokens(command, run)
}

func (t *tokenCommands) addExpiry(command *cobra.Command, usual string) {
	command.Flags().StringVar(&t.expires, "expires", "", "`when` it ends: after a time such as 12h or 90d, or at a date in UTC (default: "+usual+")")
}

var errNoGrant = model.Mistakef("give one of --cluster, --team, --viewer and --admin")

func (t *tokenCommands) grant() (credentials.Grant, error) {
	switch {
	case len(t.clusters) > 1:
		return credentials.Grant{}, model.Mistakef("--cluster is given %d times: each cluster has tokens of its own", len(t.clusters))
	case len(t.clusters) == 1:
		if err := model.CheckClusterName(t.clusters[0]); err != nil {
			return credentials.Grant{}, model.Mistakef("%w", err)
		}
		return credentials.Grant{Role: credentials.Cluster, Name: t.clusters[0]}, nil
	case slices.Contains(t.teams, ""):
		return credentials.Grant{}, model.Mistakef("--team needs a name")
	case len(t.teams) > 0:
		if strings.Contains(strings.Join(t.teams, ""), ",") {
			fmt.Fprintln(t.app.stderr, "A comma is taken as part of a team's name. For several teams, repeat --team.")
		}
		return credentials.ForTeams(t.teams...), nil
	case t.viewer:
		return credentials.Grant{Role: credentials.Viewer}, nil
	case t.admin:
		return credentials.Grant{Role: credentials.Admin}, nil
	}
	return credentials.Grant{}, errNoGrant
}

func (t *tokenCommands) grantUntil() (credentials.Grant, time.Time, error) {
	grant, err := t.grant()
	expires, expiryErr := query.Expiry(t.expires, time.Now())
	return grant, expires, cmp.Or(err, expiryErr)
}

func (t *tokenCommands) print(secret string, err error) error {
	if err == nil {
		_, err = fmt.Fprintln(t.app.stdout, secret)
	}
	return err
}
