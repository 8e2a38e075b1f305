package artifacts

import (
	"math/rand/v2"
	"strings"
)

const idLetters, idDigits = "abcdefghjkmnpqrstuvwxyz", "23456789"

// gridIDLength is that of an id which many machines make without asking one another.
const gridIDLength = 12

// NewID returns an id that no run has. Its second character is a digit, so it is never a word, and
// it has none of the characters that are read as one another.
func (s *Store) NewID() string {
	id := newShortID()
	for s.Has(string(id)) {
		id = append(id, pickOne(idLetters+idDigits))
	}
	return string(id)
}

// NewGridID returns an id for a run in a grid. It is for muster's own use.
func NewGridID() string {
	id := newShortID()
	for len(id) < gridIDLength {
		id = append(id, pickOne(idLetters+idDigits))
	}
	return string(id)
}

func newShortID() []byte {
	return []byte{pickOne(idLetters), pickOne(idDigits), pickOne(idLetters), pickOne(idLetters + idDigits)}
}

func pickOne(from string) byte { return from[rand.IntN(len(from))] }

// validID reports whether id can name a run. No such id leaves its folder as a path.
func validID(id string) bool {
	return id != "" && len(id) <= 64 && !strings.ContainsFunc(id, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
}
