package engine

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
)

// folder is the engine's own part of a data folder.
type folder string

func folderIn(dataDir string) folder { return folder(filepath.Join(dataDir, "engine")) }

func openFolder(dataDir string) (folder, error) {
	if dataDir == "" {
		return "", errors.New("none was named")
	}
	dataDir, err := filepath.Abs(dataDir)
	if err != nil {
		return "", err
	}
	f := folderIn(dataDir)
	return f, os.MkdirAll(string(f), 0o700)
}

func (f folder) path(name string) string { return filepath.Join(string(f), name) }
func (f folder) usersLock() string       { return f.path("users.lock") }
func (f folder) runningLock() string     { return f.path("running.lock") }
func (f folder) endpointFile() string    { return f.path("endpoint.json") }
func (f folder) config() string          { return f.path("config.xml") }
func (f folder) log() string             { return f.path("engine.log") }
func (f folder) tables() string          { return f.path("clickhouse") }

// openLog starts an empty log and keeps the last one that says anything, since it may explain a crash.
func (f folder) openLog() (*os.File, error) {
	if info, err := os.Stat(f.log()); err == nil && info.Size() > 0 {
		if err := os.Rename(f.log(), f.log()+".1"); err != nil {
			return nil, err
		}
	}
	return os.OpenFile(f.log(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// lastWords returns the last line of the log, where the child puts its reason for giving up.
func (f folder) lastWords() string {
	const limit = 600
	text, _ := os.ReadFile(f.log())
	text = bytes.TrimSpace(text)
	line := text[bytes.LastIndexByte(text, '\n')+1:]
	return string(line[:min(len(line), limit)])
}
