// Package dumps turns the output of `kubectl get -o json` into an inventory.
// It keeps counts, sizes and namespaces' labels, and nothing else of any object.
package dumps

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubetoll/kubetoll/internal/ground/plaintext"
	"github.com/kubetoll/kubetoll/internal/ground/unpack"
	"github.com/kubetoll/kubetoll/internal/ground/yamltext"
)

const (
	// HeadBytes is how much of a file Recognize needs: more than a block of zstd.
	HeadBytes = 256 << 10
	// etcd holds no object of over 1.5 MiB, but indentation can multiply that.
	maxObjectBytes = 64 << 20
)

// Recognize tells a dump from a log by the start of the file. isList is set if it holds a list of objects.
func Recognize(head []byte) (isDump, isList bool) {
	content, err := unpack.Open(bytes.NewReader(head))
	if err != nil {
		return false, false
	}
	defer content.Close()
	text, _ := io.ReadAll(io.LimitReader(plaintext.Reader(content), 16<<10)) // The head is cut short.
	start := bytes.Join(bytes.Fields(bytes.TrimPrefix(bytes.TrimSpace(text[:min(len(text), 256)]), []byte("["))), nil)
	for _, key := range []string{"apiVersion", "kind", "items", "metadata"} {
		isDump = isDump || bytes.HasPrefix(start, []byte(`{"`+key+`":`))
	}
	if !isDump || regexp.MustCompile(`"auditID"\s*:|:\s*"audit\.k8s\.io/|^\s*\{\s*"kind"\s*:\s*"Status"`).Match(text) {
		return false, false
	}
	return bytes.Contains(text, []byte(`"apiVersion"`)), bytes.Contains(text, []byte(`"items"`))
}

// object is the little that is read of one.
type object struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name, Namespace, UID string
		ManagedFields        present
	} `json:"metadata"`

	bytes  int
	labels map[string]string
	// defines is set for a CustomResourceDefinition.
	defines *definition
}

type definition struct {
	Group string
	Names struct{ Kind, Plural string }
}

// present notes that a field is there, without decoding it.
type present bool

func (p *present) UnmarshalJSON([]byte) error { *p = true; return nil }

// reader reads one file.
type reader struct {
	*json.Decoder
	// room is refilled for each object.
	room    *io.LimitedReader
	compact bytes.Buffer
	objects []object
}

// Read adds a file's objects: lists, arrays or single objects, one after another. It adds none if it fails.
func (d *Dump) Read(source io.Reader) error {
	content, err := unpack.Open(source)
	if err != nil {
		return err
	}
	defer content.Close()
	r := reader{room: &io.LimitedReader{R: plaintext.Reader(content), N: maxObjectBytes}}
	r.Decoder = json.NewDecoder(r.room)
	for err == nil {
		var token json.Token
		switch token, err = r.Token(); {
		case errors.Is(err, io.EOF) && r.room.N > 0:
			d.objects = append(d.objects, r.objects...)
			return nil
		case err != nil:
		case token == json.Delim('['):
			err = r.readItems()
		case token == json.Delim('{'):
			err = r.readDocument()
		default:
			err = errors.New("this is no Kubernetes object")
		}
	}
	switch {
	case r.room.N <= 0:
		err = fmt.Errorf("it is larger than %d MiB", maxObjectBytes>>20)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the file is cut off")
	}
	return fmt.Errorf("object %d: %w", len(r.objects)+1, yamltext.ExplainJSON(err))
}

// readDocument streams a list's items, and gathers any other object.
func (r *reader) readDocument() error {
	first, isList, fields := len(r.objects), false, map[string]json.RawMessage{}
	for r.More() {
		key, err := r.Token()
		if err != nil {
			return err
		}
		if key == "items" {
			isList, err = true, r.readList()
		} else {
			var value json.RawMessage
			err = r.Decode(&value)
			fields[fmt.Sprint(key)] = value
		}
		if err != nil {
			return err
		}
	}
	if _, err := r.Token(); err != nil {
		return err
	}
	whole, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	if isList {
		return r.endList(whole, first)
	}
	if err := r.add(whole); err != nil {
		return err
	}
	return r.check(first)
}

func (r *reader) readList() error {
	switch token, err := r.Token(); {
	case err != nil, token == nil:
		return err
	case token != json.Delim('['):
		return errors.New("its items are no list")
	}
	return r.readArray()
}

func (r *reader) readItems() error {
	first := len(r.objects)
	if err := r.readArray(); err != nil {
		return err
	}
	return r.check(first)
}

func (r *reader) readArray() error {
	var item json.RawMessage
	for r.More() {
		if err := r.Decode(&item); err != nil {
			return err
		}
		if err := r.add(item); err != nil {
			return err
		}
	}
	_, err := r.Token()
	return err
}

// endList gives the items their list's kind, since the apiserver itself leaves theirs out.
func (r *reader) endList(fields []byte, first int) error {
	var list struct{ APIVersion, Kind string }
	if err := json.Unmarshal(fields, &list); err != nil {
		return plainly(err)
	}
	for i := first; i < len(r.objects); i++ {
		if o := &r.objects[i]; o.Kind == "" {
			o.APIVersion, o.Kind = list.APIVersion, strings.TrimSuffix(list.Kind, "List")
		}
	}
	return r.check(first)
}

// check leaves the objects before the first one that is unfit, so that an error names it.
func (r *reader) check(first int) error {
	for i := first; i < len(r.objects); i++ {
		if err := r.objects[i].check(); err != nil {
			r.objects = r.objects[:i]
			return err
		}
	}
	return nil
}

func (o *object) check() error {
	namespace := o.Metadata.Namespace
	if o.groupKind() == (schema.GroupKind{Kind: namespaceKind}) {
		namespace = o.Metadata.Name
	}
	switch {
	case o.APIVersion == "" || o.Kind == "" || o.Metadata.Name == "":
		return errors.New("it lacks an apiVersion, a kind or a metadata.name")
	case len(validation.IsDNS1035Label(strings.ToLower(o.Kind))) > 0:
		return fmt.Errorf("%.80q is no kind of Kubernetes object", o.Kind)
	case namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0:
		return fmt.Errorf("%.80q is no namespace's name", namespace)
	}
	return nil
}

func (r *reader) add(text []byte) error {
	r.room.N = maxObjectBytes
	r.compact.Reset()
	if err := json.Compact(&r.compact, text); err != nil {
		return err
	}
	text = r.compact.Bytes()
	o := object{bytes: len(text)}
	if err := json.Unmarshal(text, &o); err != nil {
		return plainly(err)
	}
	// An item with no kind may turn out to be either.
	if o.Metadata.Namespace == "" && (o.Kind == "" || o.Kind == namespaceKind || o.Kind == definitionKind) {
		var more struct {
			Metadata struct{ Labels map[string]string }
			Spec     *definition
		}
		if err := json.Unmarshal(text, &more); err != nil && o.Kind != "" {
			return plainly(err)
		}
		o.labels, o.defines = more.Metadata.Labels, more.Spec
	}
	r.objects = append(r.objects, o)
	return nil
}

// plainly names the field, and no type of Go's.
func plainly(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("unexpected %s in %q", wrong.Value, strings.ToLower("."+wrong.Field))
	}
	return err
}
