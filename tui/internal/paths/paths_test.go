package paths

import "testing"

func TestWithin(t *testing.T) {
	for path, want := range map[string]string{
		"/shop/a/b.go": "a/b.go", "/shop": ".", "/shopping/a": "/shopping/a", "/shop/../etc": "../etc", "/shop//etc": "/shop//etc", "a": "a",
	} {
		if got := Within("/shop", path); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}

func TestClipKeepsTheEnd(t *testing.T) {
	for width, want := range map[int]string{21: "internal/cart/価格.go", 20: "…/cart/価格.go", 9: "…/価格.go", 6: "…格.go", 1: "…", 0: ""} {
		if got := Clip("internal/cart/価格.go", width); got != want {
			t.Errorf("%d: got %s, want %s", width, got, want)
		}
	}
}
