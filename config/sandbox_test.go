package config

import (
	"net"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func sizeOf(text string) (size Size, err error) {
	err = (&decoder{file: "f"}).size(&yaml.Node{Kind: yaml.ScalarNode, Value: text}, &size, "sandbox.memory")
	return size, err
}

func TestASizeHasAUnit(t *testing.T) {
	for text, want := range map[string]Size{
		"8GiB": 8 << 30, "8 GB": 8 << 30, "512m": 512 << 20, "1.5G": 3 << 29, "16MiB": 16 << 20,
		"15MiB": 0, "8": 0, "-1G": 0, "1,5G": 0, "9999999T": 0, "": 0,
	} {
		if got, err := sizeOf(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q gives %d and %v, want %d", text, got, err, want)
		}
	}
}

func FuzzASizeIsInRangeOrRefused(f *testing.F) {
	for _, seed := range []string{"8GiB", "0.5 gb", "9999999T", "1e9G", "8"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if size, err := sizeOf(text); err == nil && (size < 16<<20 || size > maxNumber) {
			t.Fatalf("%q gives %d", text, size)
		}
	})
}

func FuzzAHostPatternIsWildOnlyForWholeParts(f *testing.F) {
	for _, seed := range []string{"*", "*:*", "*.example.com:8080", "*example.com", "a.*.com", "[::1]:22", "::1", "a:0", "https://a.com/", "a\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		host, _, err := net.SplitHostPort(pattern)
		if err != nil {
			host = pattern
		}
		name := strings.ToLower(strings.TrimPrefix(host, "*."))
		if isHostPattern(pattern) && host != "*" && (name == "" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789._-:") != "") {
			t.Fatalf("%q is taken for a host", pattern)
		}
	})
}
