package ship

import (
	"context"
	"os"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/grid/member"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/runtime/internal/wait"
)

// ledgerDays is how far back a member sends its records of spending.
const ledgerDays = 31

// Ledgers sends a store's records of spending to the hub, each time that they have grown, until ctx ends.
func Ledgers(ctx context.Context, conn *member.Conn, store *artifacts.Store) {
	shipped := map[string]int64{}
	for days := ledgerDays; ; {
		isBehind := false
		for back := range days {
			day := time.Now().AddDate(0, 0, -back)
			path := store.DayLedger(day)
			if info, err := os.Stat(path); err != nil || info.Size() <= shipped[path] {
				continue
			}
			file, err := os.Open(path)
			if err != nil {
				continue
			}
			name := wire.LedgerName(conn.Name, day.UTC().Format(time.DateOnly))
			shipped[path], err = sendLines(ctx, conn, wire.Piece{File: wire.File{Owner: wire.Spend, Name: name}}, file, shipped[path])
			_ = file.Close() // It was only read.
			if isBehind = wire.CodeOf(err) == wire.Down; isBehind {
				break
			}
		}
		days = 2 // Only those of today and yesterday can still grow.
		if isBehind {
			days = ledgerDays
		}
		if !wait.Sleep(ctx, 250*time.Millisecond) {
			return
		}
	}
}
