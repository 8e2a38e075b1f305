package artifacts

import "testing"

func TestDollars(t *testing.T) {
	for sum, want := range map[float64]string{
		0: "$0.00", 0.00002: "<$0.0001", 0.0001: "$0.0001", 0.0075: "$0.0075", 0.01: "$0.01", 0.826: "$0.83", 1234.5: "$1234.50",
	} {
		if got := Dollars(sum); got != want {
			t.Errorf("%v is %s, want %s", sum, got, want)
		}
	}
}
