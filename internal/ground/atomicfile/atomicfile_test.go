package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func text(content string, err error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, writeErr := io.WriteString(w, content)
		return errors.Join(err, writeErr)
	}
}

func TestAFailedWriteLeavesTheOldFileAndNothingElse(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "out")
	if err := Write(path, 0o600, text("old", nil)); err != nil {
		t.Fatal(err)
	}
	if err := Write(path, 0o600, text(strings.Repeat("new", 1<<16), io.ErrUnexpectedEOF)); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Fatalf("got %v", err)
	}
	content, _ := os.ReadFile(path)
	if files, _ := os.ReadDir(dir); string(content) != "old" || len(files) != 1 {
		t.Fatalf("%d bytes in %v", len(content), files)
	}
}

func TestALinkIsFollowed(t *testing.T) {
	target, link := filepath.Join(t.TempDir(), "target"), filepath.Join(t.TempDir(), "link")
	if err := errors.Join(os.WriteFile(target, nil, 0o600), os.Symlink(target, link), Write(link, 0o600, text("new", nil))); err != nil {
		t.Fatal(err)
	}
	if content, _ := os.ReadFile(target); string(content) != "new" {
		t.Fatalf("the target holds %q", content)
	}
}

func TestErrorsNameTheFileThatWasAskedFor(t *testing.T) {
	dir := t.TempDir()
	for path, want := range map[string]string{dir: "is a directory", dir + "/missing/out": "no such file or directory"} {
		if err := Write(path, 0o600, text("", nil)); err == nil || err.Error() != "write "+path+": "+want {
			t.Errorf("got %v", err)
		}
	}
}
