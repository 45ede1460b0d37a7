package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/kubetoll/kubetoll/internal/faces/terminal"
	"github.com/kubetoll/kubetoll/internal/ground/atomicfile"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
	"github.com/kubetoll/kubetoll/internal/services/backup"
)

func newBackupCommand(a *app) *cobra.Command {
	var out string
	command := &cobra.Command{
		Use:     "backup FILE",
		GroupID: operateGroup,
		Short:   "Write the whole store to one file",
		Long: `Write every table to one file, or to standard output for -. It is safe while serve runs.
The file restores into the embedded store or into a ClickHouse server.
Certificates, tokens and the spool are files of their own, and are not included.`,
		Example: `  kubetoll backup kubetoll.backup
  kubetoll backup - | aws s3 cp - s3://backups/kubetoll.backup`,
		Args: cobra.MaximumNArgs(1),
	}
	command.Flags().StringVar(&out, "out", "", "`file` to write, in place of the argument")
	command.RunE = func(command *cobra.Command, args []string) error {
		paths := slices.DeleteFunc(append(args, out), func(path string) bool { return path == "" })
		if len(paths) != 1 || paths[0] == "-" && a.out.Interactive() {
			return model.Mistakef("name one file to write the backup to")
		} else if err := checkOut(paths[0]); err != nil {
			return err
		}
		return a.withServices(command.Context(), openMode{}, func(svc *services.Set) (err error) {
			var manifest backup.Manifest
			write := func(w io.Writer) (err error) {
				manifest, err = svc.Backups.Backup(command.Context(), w, version(), a.out.CountProgress("Backing up rows"))
				return err
			}
			if paths[0] == "-" {
				return write(a.stdout)
			}
			if err := atomicfile.Write(paths[0], 0o600, write); err != nil {
				return err
			}
			// The file may be standard output by another name.
			_, err = fmt.Fprintf(a.stderr, "Backed up %s rows to %s.\n", humanize.Comma(manifest.Rows()), terminal.Printable(paths[0]))
			return err
		})
	}
	return command
}

func newRestoreCommand(a *app) *cobra.Command {
	var check bool
	command := &cobra.Command{
		Use:     "restore FILE",
		GroupID: operateGroup,
		Short:   "Load a backup into an empty store",
		Long: `Check a backup, then load it into an empty store. A damaged file, a backup from a newer
release and a store that holds data are refused, and nothing is changed.
If a restore is interrupted, run it again.`,
		Example: `  kubetoll restore kubetoll.backup --data /var/lib/kubetoll
  kubetoll restore kubetoll.backup --clickhouse clickhouse://kubetoll:password@db:9000/kubetoll
  kubetoll restore kubetoll.backup --check`,
		Args: cobra.ExactArgs(1),
	}
	command.Flags().BoolVar(&check, "check", false, "only check the file")
	command.RunE = func(command *cobra.Command, args []string) error {
		if args[0] == "-" {
			return model.Mistakef("restore reads its file twice, so it cannot take standard input")
		}
		ctx := command.Context()
		file, err := backup.Check(ctx, args[0], a.out.CountProgress("Checking rows"))
		if err != nil {
			return err
		}
		defer file.Close()
		outcome := "The backup is whole:"
		if !check {
			outcome = "Restored"
			err = a.withServices(ctx, openMode{}, func(svc *services.Set) error {
				return svc.Backups.Restore(ctx, file, a.out.CountProgress("Restoring rows"))
			})
		}
		if err != nil {
			return err
		}
		_, err = fmt.Fprintf(a.stdout, "%s %s rows, as of %s (kubetoll %s, schema version %d).\n", outcome,
			humanize.Comma(file.Rows()), file.Created.Format("2006-01-02 15:04 UTC"), terminal.Printable(file.Release), file.SchemaVersion)
		return err
	}
	return command
}
