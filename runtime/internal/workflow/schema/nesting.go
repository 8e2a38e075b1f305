package schema

import "fmt"

// maxNesting leaves room under the decoder's own limit for the records that come to hold a value.
const maxNesting = 500

// CheckNesting refuses JSON text whose lists and objects are nested too deeply. It does not validate it.
func CheckNesting(text []byte) error {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case b == '"':
			quoted = !quoted
		case quoted && b == '\\':
			i++
		case quoted:
		case b == ']' || b == '}':
			depth--
		case b == '[' || b == '{':
			depth++
			if depth > maxNesting {
				return fmt.Errorf("it is nested more than %d deep; make it flatter", maxNesting)
			}
		}
	}
	return nil
}
