package link

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/agent-muster/muster/runtime/internal/grid/member"
	"github.com/agent-muster/muster/runtime/internal/grid/ship"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
)

// ledgerDays is how far back the records are fetched. The list of a large grid's must fit in one answer.
const ledgerDays = 92

// fetchLedgers copies the other members' records of spending.
func (l *Link) fetchLedgers(ctx context.Context) error {
	l.accounting.Lock()
	defer l.accounting.Unlock()
	sizes, err := member.Call(ctx, l.conn, wire.Ledgers, time.Now().AddDate(0, 0, -ledgerDays).UTC().Format(time.DateOnly))
	if err != nil {
		return err
	}
	for name, size := range sizes {
		machine, date, ok := wire.SplitLedger(name)
		path := l.grid.Path("spend", machine, date+".jsonl")
		if info, err := os.Stat(path); !ok || err == nil && info.Size() >= size {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		} else if err := ship.Extend(ctx, l.conn, wire.File{Owner: wire.Spend, Name: name}, path); err != nil {
			return err
		}
	}
	return nil
}
