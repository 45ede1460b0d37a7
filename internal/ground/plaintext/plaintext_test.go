package plaintext

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSecretsAsEditorsSaveThem(t *testing.T) {
	for content, want := range map[string]string{
		"kt_1":                           "kt_1",
		"\ufeffkt_1 \r\n\r\n":            "kt_1",
		"\xff\xfek\x00t\x00\r\x00\n\x00": "kt",
		"k\x00t\x00_\x001\x00":           "is not UTF-8",
		" \n":                            "is empty",
		"# staging\nkt_1\n":              "has several lines",
		strings.Repeat("k", 1<<20+1):     "at most 1 MiB",
	} {
		path := filepath.Join(t.TempDir(), "token")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := ReadSecret(path)
		if err == nil && got != want || err != nil && (!strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path)) {
			t.Errorf("%.20q gives %.20q and %v, want %q", content, got, err, want)
		}
	}
}
