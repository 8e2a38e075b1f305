package plain

import "strings"

// Strip is Text for what is data, such as an answer on its way to a file: it keeps tabs and masks nothing.
func Strip(s string) string {
	pieces := strings.Split(s, "\t")
	for i, piece := range pieces {
		pieces[i] = strip(piece)
	}
	return strings.Join(pieces, "\t")
}
