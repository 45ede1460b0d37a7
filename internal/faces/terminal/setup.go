package terminal

import (
	"fmt"
	"strings"

	"github.com/kubetoll/kubetoll/internal/ground/auditsetup"
)

// KeptPolicy says what the user's own audit policy hides from the bill. It is silent without one.
func (p Printer) KeptPolicy(file string, policy *auditsetup.AuditPolicy) {
	p.WarnOfIgnoredKeys(file, policy)
	switch hidden := policy.Hidden(); {
	case file == "":
	case len(hidden) == 0:
		fmt.Fprintf(p.Err, "Keeping %s. It hides nothing from the bill.\n\n", Printable(file))
	default:
		fmt.Fprintf(p.Err, "Keeping %s. It hides from the bill, unless an earlier rule logs them:\n", Printable(file))
		for _, sentence := range hidden {
			fmt.Fprintln(p.Err, "  "+Printable(sentence))
		}
		fmt.Fprint(p.Err, "No team is charged for that load. With the apiserver's metrics, it shows as (unlogged).\n\n")
	}
}

// WarnOfIgnoredKeys names what an apiserver would pass over in a policy.
func (p Printer) WarnOfIgnoredKeys(file string, policy *auditsetup.AuditPolicy) {
	if policy.Ignored != "" {
		p.Warnf("%s: %s. An apiserver ignores that, so a rule may match more than it seems to", file, policy.Ignored)
	}
}

// WroteWebhookFiles prints the apiserver's flags to Out, and what to do with them to Err.
func (p Printer) WroteWebhookFiles(plan *auditsetup.Plan, written, flags []string) (err error) {
	fmt.Fprintf(p.Err, "Wrote %s to %s. The kubeconfig holds a secret token.\nStart each kube-apiserver of %s with:\n",
		strings.Join(written, ", "), Printable(plan.Out), plan.Cluster)
	if _, err = fmt.Fprintln(p.Out, strings.Join(flags, "\n")); plan.TracingEndpoint != "" {
		fmt.Fprintf(p.Err, "and with the variables in %s in its environment.\n", auditsetup.TracingEnvFile)
	}
	return err
}
