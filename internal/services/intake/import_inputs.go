package intake

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/kubetoll/kubetoll/ingest/logfile"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/intake/dumps"
)

// Inputs are what an import was given, told apart by content.
type Inputs struct {
	Logs  []logfile.Source
	Dumps []DumpSource
	// pipes were opened to look at their start.
	pipes []io.Closer
}

// DumpSource is some output of kubectl get.
type DumpSource struct {
	name string
	open func() (io.ReadCloser, error)
}

// OpenInputs takes files, folders, and "-" for stdin. Close the result, even after an error.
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
				return in, err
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

// ReadDumps counts the objects of the files that it can read, and names each other one. The inventory has no time.
func (in *Inputs) ReadDumps(progress func(bytes int)) (inventory model.Inventory, files int, failure error) {
	var dump dumps.Dump
	for _, source := range in.Dumps {
		content, err := source.open()
		if err == nil {
			err = dump.Read(io.TeeReader(content, progressWriter(progress)))
			content.Close()
		}
		if err != nil {
			failure = errors.Join(failure, fmt.Errorf("the dump %q is left out: %w", source.name, err))
		} else {
			files++
		}
	}
	return dump.Inventory(), files, failure
}

type progressWriter func(bytes int)

func (add progressWriter) Write(bytes []byte) (int, error) {
	add(len(bytes))
	return len(bytes), nil
}
