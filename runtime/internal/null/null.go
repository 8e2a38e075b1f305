// Package null helps a MarshalJSON method to write null for what a value lacks.
package null

// IfZero returns nil for the zero value, and else a pointer to the value.
func IfZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
