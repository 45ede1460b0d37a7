package metrics

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/unpack"
	"github.com/kubetoll/kubetoll/internal/model"
)

// ReadDir reads a folder of scrapes, one to a file, and passes them to emit in order of time. A file's
// name gives the time, and the rest of its path the instance. A file that cannot be used is passed to
// warn and left out. dir may also be a single file.
func ReadDir(dir string, emit func(model.Scrape) error, warn func(model.Reject)) error {
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	root := "."
	if !info.IsDir() {
		dir, root = filepath.Dir(dir), filepath.Base(dir)
	}
	return readFiles(os.DirFS(dir), root, emit, func(warning model.Reject) {
		warning.Place = filepath.Join(dir, warning.Place)
		warn(warning)
	})
}

// ReadFS is ReadDir for any file system.
func ReadFS(files fs.FS, emit func(model.Scrape) error, warn func(model.Reject)) error {
	return readFiles(files, ".", emit, warn)
}

type scrapeFile struct {
	path, instance string
	at             model.Micros
	timeInName     bool
}

func readFiles(files fs.FS, root string, emit func(model.Scrape) error, warn func(model.Reject)) error {
	listed, err := listFiles(files, root)
	if err != nil {
		return err
	}
	sequence := newSequence(emit, warn)
	var gauges gaugeWarning
	untimed := 0
	for _, file := range listed {
		scrape, unknown, err := parseFile(files, file.path)
		if err != nil {
			warn(model.Reject{Place: file.path, Reason: err.Error() + "; the file is left out"})
			continue
		}
		if !file.timeInName && scrape.At == 0 {
			if untimed++; untimed == 1 {
				warn(model.Reject{Place: file.path, Reason: "the name holds no time such as 20261225T042326Z, so the file's own time is used"})
			}
		}
		if file.timeInName || scrape.At == 0 {
			scrape.At = file.at
		}
		if scrape.At < model.EarliestTime || scrape.At >= model.LatestTime {
			warn(model.Reject{Place: file.path, Reason: "the time is not between 2000 and 2100; the file is left out"})
			continue
		}
		scrape.Instance = cmp.Or(file.instance, string(scrape.Component))
		gauges.see(file.path, unknown)
		if err := sequence.add(file.path, scrape); err != nil {
			return err
		}
	}
	gauges.report(warn)
	if len(listed) == 0 {
		warn(model.Reject{Place: root, Reason: "the folder holds no scrapes"})
	}
	return sequence.finish()
}

func listFiles(files fs.FS, root string) ([]scrapeFile, error) {
	stamps := regexp.MustCompile(`(20\d\d)-?(\d\d)-?(\d\d)[T_ -]?(\d\d)[:_-]?(\d\d)[:_-]?(\d\d)(\.\d+)?(Z|[+-]\d\d:?\d\d)?|\d{13}|\d{10}(?:\.\d+)?`)
	var listed []scrapeFile
	err := fs.WalkDir(files, root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if hidden := name != root && strings.HasPrefix(entry.Name(), "."); hidden && entry.IsDir() {
			return fs.SkipDir
		} else if hidden || entry.IsDir() {
			return nil
		}
		file := scrapeFile{path: name, instance: path.Dir(name)}
		if matches := stamps.FindAllStringSubmatch(name, -1); matches != nil {
			stamp := matches[len(matches)-1]
			file.at = timeOf(stamp)
			file.instance = strings.Replace(trimExtensions(name), stamp[0], "", 1)
		}
		if file.timeInName = file.at != 0; !file.timeInName {
			if info, err := entry.Info(); err == nil {
				file.at = model.MicrosOf(info.ModTime())
			}
		}
		file.instance = strings.Trim(file.instance, "./-_ ")
		listed = append(listed, file)
		return nil
	})
	slices.SortStableFunc(listed, func(a, b scrapeFile) int { return cmp.Compare(a.at, b.at) })
	return listed, err
}

func trimExtensions(name string) string {
	for _, extension := range []string{".gz", ".zst", ".prom", ".txt", ".metrics"} {
		name = strings.TrimSuffix(name, extension)
	}
	return name
}

// timeOf reads a match of the pattern in listFiles. A time without a zone is UTC.
func timeOf(stamp []string) model.Micros {
	if stamp[1] == "" {
		epoch, _ := strconv.ParseFloat(stamp[0], 64)
		return epochTime(epoch)
	}
	zone := cmp.Or(strings.ReplaceAll(stamp[8], ":", ""), "Z")
	parsed, err := time.Parse("20060102150405Z0700", strings.Join(stamp[1:8], "")+zone)
	if err != nil {
		return 0
	}
	return model.MicrosOf(parsed)
}

func parseFile(files fs.FS, name string) (model.Scrape, unknownGauges, error) {
	file, err := files.Open(name)
	if err != nil {
		return model.Scrape{}, unknownGauges{}, err
	}
	defer file.Close()
	text, err := unpack.Open(file)
	if err != nil {
		return model.Scrape{}, unknownGauges{}, fmt.Errorf("%w: %w", errCutOff, err)
	}
	defer text.Close()
	return parse(text, "")
}
