package engine

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// archiveOf writes an npm archive of one file, and returns its path and checksum.
func archiveOf(t *testing.T, name, content string) (path, integrity string) {
	t.Helper()
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	entries := tar.NewWriter(compressor)
	must(t, entries.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}))
	_, err := entries.Write([]byte(content))
	must(t, errors.Join(err, entries.Close(), compressor.Close()))
	path = filepath.Join(t.TempDir(), "engine.tgz")
	must(t, os.WriteFile(path, packed.Bytes(), 0o600))
	sum := sha512.Sum512(packed.Bytes())
	return path, "sha512-" + base64.StdEncoding.EncodeToString(sum[:])
}

// scriptedNPM makes script the only npm on the PATH. The real one fetches the engine for all other tests.
func scriptedNPM(t *testing.T, script string) {
	t.Helper()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "npm"), []byte("#!/bin/sh\nPATH=/usr/bin:/bin\n"+script), 0o700))
	t.Setenv("PATH", dir)
}

func TestADownloadMustMatchItsChecksum(t *testing.T) {
	archive, integrity := archiveOf(t, "package/libchdb.so", "library")
	_, other := archiveOf(t, "package/libchdb.so", "another")
	for name, c := range map[string]struct{ pinned, registry, complaint string }{
		"pinned":                     {pinned: integrity, registry: other},
		"pinned, and tampered with":  {pinned: other, registry: integrity, complaint: "damaged"},
		"the registry's":             {registry: integrity},
		"the registry's, and broken": {registry: other, complaint: "damaged"},
		"none at all":                {complaint: "no SHA-512"},
	} {
		t.Run(name, func(t *testing.T) {
			r := release{name: "@chdb/lib-test", integrity: c.pinned, archiveSize: 100}
			scriptedNPM(t, `if [ "$1" = view ]; then echo `+c.registry+`; else cp "`+archive+`" .; fi`)
			target := filepath.Join(t.TempDir(), libraryName)
			err := Source{}.install(t.Context(), r, target, false)
			content, _ := os.ReadFile(target)
			if c.complaint == "" && (err != nil || string(content) != "library") {
				t.Errorf("installed %q: %v", content, err)
			}
			if c.complaint != "" && (err == nil || !strings.Contains(err.Error(), c.complaint) || content != nil) {
				t.Errorf("installed %q with error %v, want nothing and %q", content, err, c.complaint)
			}
			if exists(filepath.Join(filepath.Dir(target), "partial")) {
				t.Error("the download was left behind")
			}
		})
	}
}

func TestAFailedDownloadSaysWhatToDo(t *testing.T) {
	expect := func(cause string) {
		t.Helper()
		_, err := Source{CacheDir: t.TempDir()}.Ensure(t.Context())
		for _, want := range []string{cause, "npm pack @chdb/", "kubetoll engine install", "KUBETOLL_LIBCHDB", "--clickhouse"} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("the error lacks %q: %v", want, err)
			}
		}
	}
	t.Setenv("PATH", t.TempDir())
	expect("npm is not on the PATH")
	scriptedNPM(t, "echo 'npm error code ENOTFOUND' >&2; exit 1")
	expect("ENOTFOUND")
}

func TestAnArchiveInstallsWithoutNPM(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	good, integrity := archiveOf(t, "package/libchdb.so", "library")
	empty, _ := archiveOf(t, "package/index.js", "")
	target := filepath.Join(t.TempDir(), libraryName)
	var said strings.Builder
	must(t, Source{Library: good, Progress: &said}.install(t.Context(), release{}, target, true))
	if !strings.Contains(said.String(), integrity) {
		t.Errorf("an archive that cannot be checked must show its checksum; got %q", &said)
	}
	for bad, want := range map[string]string{empty: "holds no libchdb.so", target: "not an archive", "nowhere.tgz": "nowhere.tgz: no such file"} {
		if err := (Source{Library: bad}).install(t.Context(), release{}, target, true); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if content, _ := os.ReadFile(target); string(content) != "library" {
		t.Errorf("failed installs left %q in place of the library", content)
	}
}
