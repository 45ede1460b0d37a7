package intake

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/kubetoll/kubetoll/ingest/logfile"
	"github.com/kubetoll/kubetoll/internal/ground/unpack"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/intake/dumps"
)

// Inputs are what an import was given, told apart by content.
type Inputs struct {
	Logs  []logfile.Source
	Dumps []DumpSource
	// pipes were opened to look at their start.
	pipes []io.Closer
	// hasArchive is set if a log may hold dumps too.
	hasArchive bool

	// These gather the dumps, which the readers of logs also find.
	mutex   sync.Mutex
	dump    dumps.Dump
	files   int
	failure error
}

// DumpSource is some output of kubectl get.
type DumpSource struct {
	name string
	open func() (io.ReadCloser, error)
}

// OpenInputs takes files, folders, and "-" for stdin.
func OpenInputs(paths []string, stdin io.Reader) (*Inputs, error) {
	in := &Inputs{}
	for i, path := range paths {
		switch {
		case slices.Contains(paths[:i], path):
		case path == "-":
			in.addStream("stdin", stdin)
		default:
			found, err := logfile.PathSources(path)
			if err != nil {
				in.Close()
				return nil, err
			}
			for _, source := range found {
				in.addFile(source, source.Name == path)
			}
		}
	}
	return in, nil
}

// addFile leaves a file that cannot be read to the import of logs, which names it.
func (in *Inputs) addFile(source logfile.Source, named bool) {
	open := func() (io.ReadCloser, error) { return os.Open(source.Name) }
	if file, err := open(); err == nil && source.Size < 0 {
		in.pipes = append(in.pipes, file)
		in.addStream(source.Name, file)
		return
	} else if err == nil {
		head, _ := io.ReadAll(io.LimitReader(file, dumps.HeadBytes))
		file.Close()
		in.hasArchive = in.hasArchive || unpack.IsArchive(head)
		// A single object in a folder may be a manifest that was never applied.
		if isDump, isList := dumps.Recognize(head); isDump && (named || isList) {
			in.Dumps = append(in.Dumps, DumpSource{source.Name, open})
			return
		}
	}
	in.Logs = append(in.Logs, source)
}

func (in *Inputs) addStream(name string, stream io.Reader) {
	content := bufio.NewReaderSize(stream, dumps.HeadBytes)
	head, _ := content.Peek(dumps.HeadBytes) // A read error comes back on a later read.
	in.hasArchive = in.hasArchive || unpack.IsArchive(head)
	if isDump, _ := dumps.Recognize(head); isDump {
		in.Dumps = append(in.Dumps, DumpSource{name, func() (io.ReadCloser, error) { return io.NopCloser(content), nil }})
	} else {
		in.Logs = append(in.Logs, logfile.ReaderSource(name, content))
	}
}

// Close closes the pipes.
func (in *Inputs) Close() {
	for _, pipe := range in.pipes {
		pipe.Close()
	}
}

// MayHoldDumps reports whether an input is a dump, or an archive.
func (in *Inputs) MayHoldDumps() bool { return len(in.Dumps) > 0 || in.hasArchive }

// HoldsDumps reports whether an input is a dump, or the import of logs has met one in an archive.
func (in *Inputs) HoldsDumps() bool { return len(in.Dumps)+in.files > 0 || in.failure != nil }

// OnlyDumps reports whether there were dumps, and nothing that was meant as a log.
func (in *Inputs) OnlyDumps(logs *Imported) bool {
	return in.HoldsDumps() && logs.Files+logs.FailedCount == 0 && (len(in.Logs) == 0 || in.hasArchive)
}

// Divert takes the lists of objects that stand in an archive, as addFile does those in a folder.
func (in *Inputs) Divert(name string, text *bufio.Reader) bool {
	head, _ := text.Peek(text.Size()) // A read error comes back on a later read.
	isDump, isList := dumps.Recognize(head)
	if isDump && isList {
		in.readDump(name, text)
	}
	return isDump && isList
}

func (in *Inputs) readDump(name string, content io.Reader) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if err := in.dump.Read(content); err != nil {
		in.leaveOut(name, err)
	} else {
		in.files++
	}
}

func (in *Inputs) leaveOut(name string, cause error) {
	in.failure = errors.Join(in.failure, fmt.Errorf("the dump %q is left out: %w", name, cause))
}

// ReadDumps counts the objects of the files that it can read, and names each other one. Those in
// archives count once the logs are imported. The inventory has no time.
func (in *Inputs) ReadDumps(progress func(bytes int)) (inventory model.Inventory, files int, failure error) {
	for _, source := range in.Dumps {
		if content, err := source.open(); err != nil {
			in.leaveOut(source.name, err)
		} else {
			in.readDump(source.name, io.TeeReader(content, progressWriter(progress)))
			content.Close()
		}
	}
	return in.dump.Inventory(), in.files, in.failure
}

type progressWriter func(bytes int)

func (add progressWriter) Write(bytes []byte) (int, error) {
	add(len(bytes))
	return len(bytes), nil
}
