package child

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"strings"
)

// maxLine is the longest line of a protocol that is read, without its line ending.
const maxLine = 16 << 20

var errLongLine = errors.New("a line of more than 16 MiB")

// readLine returns the next line, in memory of its own. The last one may lack its line ending.
func readLine(reader *bufio.Reader) ([]byte, error) {
	var line []byte
	for {
		piece, err := reader.ReadSlice('\n')
		line = append(line, piece...)
		text := bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
		switch {
		case len(text) > maxLine:
			return nil, errLongLine
		case errors.Is(err, bufio.ErrBufferFull):
		case len(line) > 0:
			return text, nil
		default:
			return nil, err
		}
	}
}

// isTooDeep reports whether line is JSON that is nested deeper than encoding/json reads.
func isTooDeep(line []byte) bool {
	const maxDepth = 10_000
	if bytes.Count(line, []byte("["))+bytes.Count(line, []byte("{")) <= maxDepth {
		return false
	}
	err := json.Unmarshal(line, &struct{}{})
	return err != nil && strings.Contains(err.Error(), "exceeded max depth")
}
