//go:build long

package e2e

import (
	"os/exec"
	"testing"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

// Made-up names and months seldom find data, so the team's run fixes those that lead to it.
const withData = `
[parameters]
month = "2025-03"
date = "2025-03-04"
cluster = "default"
name = "checkout"
from = ""
to = ""
`

func TestSchemathesisFindsNoFailureAndNoAnswerThatBreaksTheDocument(t *testing.T) {
	site := startAPI(t, threeTeams)
	for name, c := range map[string]struct{ token, settings string }{"admin": {site.admin, ""}, "team": {site.team, withData}} {
		t.Run(name, func(t *testing.T) {
			run := exec.Command(testbed.Schemathesis(t), "--no-color", "--config-file", site.cli.File("schemathesis.toml", c.settings),
				"run", site.url+"openapi.json", "--url", site.url, "--header", "Authorization: Bearer "+c.token, "--seed", "1", "--max-examples", "25",
				"--checks", "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance,response_schema_conformance")
			run.Dir = t.TempDir()
			result := testbed.Attempt(t, run)
			if t.Log(result.Stdout, result.Stderr); result.ExitCode != 0 {
				t.Fail()
			}
		})
	}
}
