package lastreader

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"
)

func fixture[T any](t *testing.T, name string) (value T) {
	t.Helper()
	text, err := os.ReadFile("../fixtures/" + name)
	if err == nil {
		err = json.Unmarshal(text, &value)
	}
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

type money struct {
	Value    float64 `json:"value"`
	Currency string  `json:"currency"`
}

type price struct {
	Net float64 `json:"net"`
}

type header struct {
	ID       string    `json:"id"`
	PlacedAt time.Time `json:"placed_at"`
}

type order struct {
	*header
	Money money `json:"money"`
	Items []struct {
		SKU      string `json:"sku"`
		Quantity int    `json:"quantity,string"`
	} `json:"items"`
	Prices  map[string]price  `json:"prices"`
	Labels  map[string]string `json:"labels"`
	Tags    []string          `json:"tags"`
	Note    *string           `json:"note,omitempty"`
	Skipped string            `json:"-"`
	_       string
}

type comment struct {
	Text    string    `json:"text"`
	Parent  *comment  `json:"parent"`
	Replies []comment `json:"replies"`
}

type custom struct{ Inner string }

func (*custom) UnmarshalJSON([]byte) error { return nil }

var fixtureTypes = map[string]any{
	"order":     order{},
	"recursive": &comment{},
	"repeated": struct {
		Net   money  `json:"net"`
		Gross *money `json:"gross"`
	}{},
	"opaque": struct {
		ID     json.RawMessage `json:"id"`
		Extra  any             `json:"extra"`
		Custom custom          `json:"custom"`
	}{},
	"generic": map[string]any{},
	"array":   []money{},
	"odd_keys": struct {
		A price `json:"a.b"`
		B int   `json:"$"`
		C int   `json:"*"`
		D int   `json:"unit price"`
		E int   `json:"größe"`
	}{},
}

func TestSharedTypes(t *testing.T) {
	for name, want := range fixture[map[string]struct{ Reads, Except []string }](t, "types.json") {
		if !slices.Contains(want.Except, "go") {
			t.Run(name, func(t *testing.T) { equal(t, pathsOf(reflect.TypeOf(fixtureTypes[name])), want.Reads) })
		}
	}
}

func TestSharedKeys(t *testing.T) {
	for key, want := range fixture[map[string]string](t, "keys.json") {
		equal(t, quote(key), want)
	}
}

func TestFollowsTheNamingRulesOfEncodingJSON(t *testing.T) {
	type loop struct {
		*loop
		price    `json:"price"`
		Untagged int
		Dash     int       `json:"-,"`
		Invalid  int       `json:"a€"`
		Marker   *struct{} `json:"marker"`
	}
	equal(t, pathsOf(reflect.TypeFor[loop]()), []string{"-", "Invalid", "Untagged", "marker", "price.net"})
}

func TestAnEmbeddedDecoderTakesTheWholeMessage(t *testing.T) {
	equal(t, pathsOf(reflect.TypeFor[struct {
		custom
		ID string
	}]()), []string{"*"})
}

func TestAHugeTypeIsCutAtASmallerDepth(t *testing.T) {
	huge := reflect.TypeFor[int]()
	for range 5 {
		var fields []reflect.StructField
		for i := range 7 {
			fields = append(fields, reflect.StructField{Name: fmt.Sprint("F", i), Type: huge})
		}
		huge = reflect.StructOf(fields)
	}
	paths := pathsOf(huge)
	equal(t, len(paths), 7*7*7*7)
	equal(t, paths[0], "F0.F0.F0.F0")
}
