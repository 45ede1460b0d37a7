package engine

import (
	"archive/tar"
	"context"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"

	"github.com/kubetoll/kubetoll/internal/ground/atomicfile"
)

// unpack checks the archive's checksum, if r has one, and writes the library in it to target.
func (r release) unpack(ctx context.Context, archive, target string, progress progress) error {
	file, err := os.Open(archive)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { _ = file.Close() })()
	if err := r.verify(file, progress); err != nil {
		return err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	plain, err := gzip.NewReader(file)
	if err != nil {
		return fmt.Errorf("not an archive from `npm pack`: %w", err)
	}
	for entries := tar.NewReader(plain); ; {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return fmt.Errorf("holds no %s", libraryName)
		} else if err != nil {
			return err
		}
		if entry.Name == "package/"+libraryName {
			bar := progress.bar("unpacking", entry.Size)
			defer bar.Close()
			return atomicfile.Write(target, 0o755, func(library io.Writer) error {
				_, err := io.Copy(io.MultiWriter(library, bar), entries)
				return err
			})
		}
	}
}

func (r release) verify(archive io.Reader, progress progress) error {
	hash := sha512.New()
	if _, err := io.Copy(hash, archive); err != nil {
		return err
	}
	switch found := "sha512-" + base64.StdEncoding.EncodeToString(hash.Sum(nil)); r.integrity {
	case found:
	case "":
		progress.say(fmt.Sprintf("No checksum is pinned for this platform. Compare the archive's,\n  %s\nwith: npm view %s dist.integrity", found, r.spec()))
	default:
		return fmt.Errorf("the archive is damaged, or is not %s: its checksum is\n  %s\ninstead of\n  %s", r.spec(), found, r.integrity)
	}
	return nil
}
