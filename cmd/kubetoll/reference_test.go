package main

import (
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var update = flag.Bool("update", false, "rewrite docs/commands.md from the commands' help")

const checkout = "../.."

func quietRoot() *cobra.Command {
	return newRootCommand(&app{stdout: io.Discard, stderr: io.Discard, getenv: func(string) string { return "" }})
}

func TestTheCommandReferenceIsCurrent(t *testing.T) {
	root := quietRoot()
	var page strings.Builder
	page.WriteString(`# Commands

Results go to standard output, and progress and warnings to standard error. The exit code is 0 for
success, 1 for failure and 2 for wrong usage. Every flag but ` + "`--force`" + ` can also be set in the
environment: ` + "`--kafka-password` is `KUBETOLL_KAFKA_PASSWORD`. `kubetoll completion --help`" + ` sets up a shell.

Every command takes these:
`)
	writeFlags(&page, root.PersistentFlags())
	for _, command := range root.Commands() {
		writeCommand(&page, command)
	}
	path := filepath.Join(checkout, "docs", "commands.md")
	if *update {
		if err := os.WriteFile(path, []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	written, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(written), page.String()); diff != "" {
		t.Errorf("run go test ./cmd/kubetoll -update:\n%s", diff)
	}
}

func writeCommand(page io.Writer, command *cobra.Command) {
	fmt.Fprintf(page, "\n## %s\n\n%s.\n", strings.TrimPrefix(command.CommandPath(), "kubetoll "), command.Short)
	if command.Example != "" {
		fmt.Fprintf(page, "\n```sh\n%s\n```\n", strings.TrimSpace(strings.ReplaceAll(command.Example, "\n  ", "\n")))
	}
	// Its flags are those of the other two together.
	if command.Name() == "serve" {
		fmt.Fprint(page, "\nIt takes the flags of [receive](#receive) and of [work](#work).\n")
		return
	}
	writeFlags(page, command.LocalFlags())
	for _, child := range command.Commands() {
		writeCommand(page, child)
	}
}

func writeFlags(page io.Writer, flags *pflag.FlagSet) {
	if flags.HasFlags() {
		fmt.Fprint(page, "\n| Flag | |\n|---|---|\n")
	}
	flags.VisitAll(func(f *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(f)
		if f.Value.Type() == "bool" {
			value = ""
		}
		if !regexp.MustCompile(`^(|false|0|0s|\[\])$`).MatchString(f.DefValue) {
			usage += " (default `" + f.DefValue + "`)"
		}
		cell := strings.NewReplacer("|", `\|`, "\n", " ")
		fmt.Fprintf(page, "| `%s` | %s |\n", cell.Replace(strings.TrimSpace("--"+f.Name+" "+value)), cell.Replace(usage))
	})
}

// eachPage visits the README, CONTRIBUTING and the manual.
func eachPage(t *testing.T, visit func(path, text string)) {
	t.Helper()
	paths := []string{"README.md", "CONTRIBUTING.md"}
	for _, pattern := range []string{"docs/*.md", "docs/*/*.md"} {
		found, _ := fs.Glob(os.DirFS(checkout), pattern)
		paths = append(paths, found...)
	}
	for _, path := range paths {
		text, err := os.ReadFile(filepath.Join(checkout, path))
		if err != nil {
			t.Fatal(err)
		}
		visit(path, string(text))
	}
}

func TestTheManualUsesRealCommandsAndFlags(t *testing.T) {
	use := regexp.MustCompile("(?m)(?:^|`|\\| |\\$ |bin/)kubetoll ([a-z][^`|#\n]*)")
	checked := 0
	eachPage(t, func(path, text string) {
		var code strings.Builder
		for _, span := range regexp.MustCompile("(?s)```sh.*?```|```.*?```|`[^`\n]+`").FindAllString(text, -1) {
			if strings.HasPrefix(span, "```sh") || !strings.HasPrefix(span, "```") {
				code.WriteString(strings.ReplaceAll(span, "\\\n", " ") + "\n")
			}
		}
		for _, match := range use.FindAllStringSubmatch(code.String(), -1) {
			root, words := quietRoot(), strings.Fields(match[1])
			root.InitDefaultCompletionCmd()
			command, _, err := root.Find(words)
			if checked++; err != nil {
				t.Errorf("%s: kubetoll %s: %v", path, match[1], err)
				continue
			}
			for _, word := range words {
				name, isFlag := strings.CutPrefix(word, "--")
				if name, _, _ = strings.Cut(name, "="); isFlag && name != "" && name != "help" && command.Flag(name) == nil {
					t.Errorf("%s: %s has no flag --%s", path, command.CommandPath(), name)
				}
			}
		}
	})
	if checked < 100 {
		t.Errorf("found only %d commands in the manual", checked)
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	anchorOf := func(heading string) string {
		return strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	}
	anchors := map[string]bool{}
	eachPage(t, func(path, text string) {
		for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(text, -1) {
			anchors[path+"#"+anchorOf(heading[1])] = true
		}
	})
	eachPage(t, func(path, text string) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(#[^)]*)?\)`).FindAllStringSubmatch(text, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			if _, err := os.Stat(filepath.Join(checkout, target)); err != nil || link[2] != "" && !anchors[target+link[2]] {
				t.Errorf("%s links to %s%s, which does not exist", path, target, link[2])
			}
		}
	})
}
