package keeper

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/agent-muster/muster/runtime/internal/keeper/entry"
)

// InsidePath is where a sandbox must have this binary, for it to be the keeper there.
const InsidePath = entry.InsidePath

// StartInside returns the keeper of a sandbox. start starts that, with the socket as its standard input.
// Nothing that this keeper says is trusted: an agent may have taken it over.
func StartInside(start func(socket *os.File) error) (*Keeper, error) {
	k, theirs, err := newKeeper()
	if err != nil {
		return nil, err
	}
	k.isInside = true
	err = errors.Join(start(theirs), theirs.Close())
	go func() {
		defer close(k.gone)
		k.listen()
	}()
	if err != nil {
		k.Close()
		return nil, err
	}
	return k, nil
}

// Root returns the top folder of the keeper's sandbox.
func (k *Keeper) Root() (*os.File, error) { return k.fetch(entry.Root) }

// Socket returns a new TCP socket of an address family. Whoever binds or connects it, it is in the keeper's network.
func (k *Keeper) Socket(family int) (*os.File, error) {
	return k.fetch(entry.Socket, strconv.Itoa(family))
}

func (k *Keeper) fetch(what string, fields ...string) (*os.File, error) {
	p := k.newProgram()
	err := k.send(nil, append([]string{what, p.number}, fields...)...)
	if err == nil {
		err = p.awaitStart()
	}
	if err == nil && p.file == nil {
		err = ErrGone
	}
	if err != nil {
		return nil, fmt.Errorf("ask the sandbox for a %s: %w", what, err)
	}
	return p.file, nil
}
