package lastreader

import (
	"encoding"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// A type past these limits is cut off at a smaller depth, which reads more and keeps the report acceptable.
const (
	maxPaths     = 4000
	maxPathBytes = 256 << 10
)

var (
	jsonUnmarshaler = reflect.TypeFor[json.Unmarshaler]()
	textUnmarshaler = reflect.TypeFor[encoding.TextUnmarshaler]()
)

// pathsOf lists the leaves that encoding/json fills in a value of type root.
func pathsOf(root reflect.Type) []string {
	for depth := 32; depth > 0; depth /= 2 {
		w := walker{paths: map[string]bool{}, open: map[reflect.Type]bool{}}
		w.walk(root, "", depth)
		if !w.full() {
			return append([]string{}, slices.Sorted(maps.Keys(w.paths))...)
		}
	}
	return []string{"*"}
}

type walker struct {
	paths map[string]bool
	bytes int
	open  map[reflect.Type]bool
}

func (w *walker) full() bool {
	return len(w.paths) > maxPaths || w.bytes > maxPathBytes
}

func (w *walker) walk(t reflect.Type, path string, depth int) {
	if w.full() {
		return
	}
	if depth == 0 || w.open[t] || decodesItself(t) {
		w.read(path)
		return
	}
	w.open[t] = true
	defer delete(w.open, t)
	switch t.Kind() {
	case reflect.Pointer:
		w.walk(t.Elem(), path, depth)
	case reflect.Slice, reflect.Array:
		w.walk(t.Elem(), path+"[]", depth-1)
	case reflect.Map:
		w.walk(t.Elem(), join(path, "*"), depth-1)
	case reflect.Struct:
		before := w.bytes
		w.fields(t, path, depth, nil)
		if w.bytes == before && path != "" {
			// The code can still test whether a struct with no fields was there.
			w.read(path)
		}
	default:
		w.read(path)
	}
}

// fields also lists embedded fields that an outer one shadows, which errs toward a read.
func (w *walker) fields(t reflect.Type, path string, depth int, embedders []reflect.Type) {
	if slices.Contains(embedders, t) {
		return
	}
	for i := range t.NumField() {
		field := t.Field(i)
		tag := field.Tag.Get("json")
		inner := field.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		embedsStruct := field.Anonymous && inner.Kind() == reflect.Struct
		if tag == "-" || !field.IsExported() && !embedsStruct {
			continue
		}
		name, _, _ := strings.Cut(tag, ",")
		switch {
		case isTagName(name):
			w.walk(field.Type, join(path, quote(name)), depth-1)
		case embedsStruct:
			w.fields(inner, path, depth, append(embedders, t))
		default:
			w.walk(field.Type, join(path, field.Name), depth-1)
		}
	}
}

// read records a leaf. A collection whose elements are read whole is itself read whole.
func (w *walker) read(path string) {
	for strings.HasSuffix(path, "[]") || strings.HasSuffix(path, ".*") {
		path = path[:len(path)-2]
	}
	if path == "" {
		path = "*"
	}
	w.paths[path] = true
	w.bytes += len(path)
}

func decodesItself(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return pointer.Implements(jsonUnmarshaler) || pointer.Implements(textUnmarshaler)
}

// isTagName says whether encoding/json takes name as a key; it ignores any other.
func isTagName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("!#$%&()*+-./:;<=>?@[]^_{|}~ ", r)
	})
}

func join(path, segment string) string {
	if path == "" {
		return segment
	}
	return path + "." + segment
}

func quote(key string) string {
	special := func(r rune) bool {
		return strings.ContainsRune(`.[]"*,\`, r) || unicode.IsSpace(r) || unicode.IsControl(r)
	}
	if key != "" && key != "$" && !strings.ContainsFunc(key, special) {
		return key
	}
	quoted, _ := json.Marshal(key) // A string always marshals.
	return string(quoted)
}
