package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

func callersFile(t *testing.T, name string) string {
	return filepath.Join(testbed.Root(t), "internal", "e2e", "testdata", "callers", name)
}

// says checks a text for the parts that it must hold, and for those after "!" that it must not.
func says(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if part, never := strings.CutPrefix(part, "!"); strings.Contains(text, part) == never {
			t.Errorf("%s: holds %q is %v in:\n%s", what, part, never, text)
		}
	}
}

func TestAConfigurationSaysWhatItDoesNotDo(t *testing.T) {
	t.Parallel()
	cli := testbed.Kubetoll(t)
	log, dead := callersFile(t, "owner-rules.log"), callersFile(t, "owner-rule-dead.yaml")
	deadRules := []string{"dead.yaml:4: owners.rules[1].namespace", "dead.yaml:5: owners.rules[2].namespace", "dead.yaml:6: owners.rules[3].namespace", "!rules[0]", "!matched nothing"}
	checked := cli.Attempt("config", "check", dead, "--strict")
	if says(t, "check", checked.Stdout, deadRules...); checked.ExitCode != 1 {
		t.Errorf("--strict exits %d", checked.ExitCode)
	}
	says(t, "check, with nothing stored", cli.Attempt("config", "check").Stderr, "no configuration has been stored")
	says(t, "check of an empty file", cli.Run("config", "check", cli.File("comments.yaml", "# to do")), "comments.yaml:1: the file is empty")
	says(t, "import", cli.Attempt("import", "--config", dead, log).Stderr, deadRules...)
	says(t, "doctor, by the stored lines", cli.Run("doctor"), deadRules...)
	says(t, "an e-mail address", cli.Run("report", "--by", "team,caller", "--format", "csv"), "sre,dana@example.com,")
	says(t, "a role", cli.Run("report", "--config", callersFile(t, "owner-rule-role.yaml"), "--by", "team,caller", "--format", "csv"),
		"delivery,arn:aws:sts::111122223333:assumed-role/ci-deploy,")

	unmatched := cli.File("unmatched.yaml", `clusters: {Default: {bill: {per_month: 720}}}
owners:
  label: team
  rules:
    - {namespace: serach, team: a}
    - {user: "*:assumed-role/CI-deploy", team: a}
    - {namespace: later, from: 2099-01-01, team: a}
    - {namespace: web, cluster: prdo, team: a}
shared: [preset:common, "web:app"]
`)
	says(t, "recompute", cli.Attempt("recompute", "--config", unmatched).Stderr,
		`:1: clusters.Default: "Default" does not apply to the cluster "default"`, ":5: owners.rules[0]: it has matched nothing",
		`:6: owners.rules[1]: it has matched nothing: the log has "arn:aws:sts::111122223333:assumed-role/ci-deploy"`, "!rules[2]",
		`:8: owners.rules[3].cluster: "prdo" matches no cluster`, `:9: shared[1]: "web:app" matches no caller`, "!shared[0]", "!shared[2]")
	says(t, "report", cli.Attempt("report").Stderr, "owners.label names no team")

	const lost = "empty.yaml:1: the file is empty, and replaces the whole stored configuration with its clusters.Default.bill, owners, shared."
	says(t, "an empty file", cli.Attempt("import", "--config", cli.File("empty.yaml", ""), log).Stderr, lost, "config show --version 2")
	says(t, "doctor", cli.Run("doctor"), lost)
	says(t, "history", cli.Run("config", "history"), "added owners.rules", "removed clusters.Default.bill")
	says(t, "show", cli.Run("config", "show", "--version", "2"), `per_month: "720"`, "system:serviceaccount:keda:*")
}

func TestDoctorsAdviceGivesCallersTheirOwnNames(t *testing.T) {
	t.Parallel()
	cli := testbed.Kubetoll(t)
	cli.Run("import", callersFile(t, "rancher-proxy.log"), callersFile(t, "gitlab-ci-jobs.log"), callersFile(t, "eks-mapped-sessions.log"))
	const proxies = `proxies: ["preset:rancher", "preset:gitlab"]`
	says(t, "doctor", cli.Run("doctor"), proxies, "!shared: [", "!callers: [")
	cli.Run("recompute", "--config", cli.File("kubetoll.yaml", proxies))
	says(t, "doctor", cli.Run("doctor"), "!proxies: [")
	const role = "arn:aws:sts::111122223333:assumed-role/"
	callers := strings.Fields(cli.Run("sql", "SELECT DISTINCT caller FROM usage_hourly WHERE requests > 0 ORDER BY caller", "--format", "csv"))
	if got, want := strings.Join(callers[1:], " "), role+"builder "+role+"deployer gitlab:project:42 u-abc12"; got != want {
		t.Errorf("the callers are %s, want %s", got, want)
	}
	says(t, "explain", cli.Run("explain", "--caller", "arn:aws:iam::111122223333:role/builder"), role+"builder")
	says(t, "top-callers", cli.Run("sql", "--report", "top-callers", "--format", "csv"), ","+role+"builder,"+role+"builder,2,")
}
