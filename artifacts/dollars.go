package artifacts

import "fmt"

// Dollars writes a sum of money as every part of muster shows it: in cents, or with four places if it
// is under a cent. A sum above zero never reads as nothing.
func Dollars(sum float64) string {
	switch {
	case sum <= 0 || sum >= 0.01:
		return fmt.Sprintf("$%.2f", sum)
	case sum < 0.0001:
		return "<$0.0001"
	default:
		return fmt.Sprintf("$%.4f", sum)
	}
}
