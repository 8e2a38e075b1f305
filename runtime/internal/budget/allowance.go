package budget

import (
	"path/filepath"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/gridfile"
)

// Allowance is what the hub of a grid has last said of the day's spending.
type Allowance struct {
	// Limit is the hub's limits.daily_cost, for the day from Midnight. With 0 there is none.
	Limit    float64   `json:"limit"`
	Midnight time.Time `json:"midnight"`
	// Others is what the other members have spent, with what is held back for those that are cut off.
	Others float64 `json:"others"`
	// Most is what this member may have spent in all once it is cut off, and Fresh the same for a new day.
	Most  float64 `json:"most"`
	Fresh float64 `json:"fresh"`
	// Until is when this member counts as cut off, by its own clock. A desk then goes by its own settings alone.
	Until time.Time `json:"until"`
	Desk  bool      `json:"desk,omitempty"`
}

// AllowanceFile is where a state folder has its Allowance.
func AllowanceFile(store *artifacts.Store) string {
	return filepath.Join(filepath.Dir(store.DayLedger(time.Time{})), "allowance.json")
}

// gridGauge is the daily limit of a grid. It is zero if there is none.
func (l *Ledgers) gridGauge(now time.Time) (Gauge, error) {
	a, _ := gridfile.ReadJSON[Allowance](AllowanceFile(l.store)) // Outside a grid there is no such file.
	isCutOff := now.After(a.Until)
	if a.Limit == 0 || isCutOff && a.Desk {
		return Gauge{}, nil
	}
	const day = 24 * time.Hour
	if wholeDays := now.Sub(a.Midnight).Truncate(day); wholeDays > 0 {
		a.Midnight, a.Others, a.Most = a.Midnight.Add(wholeDays), 0, a.Fresh
	}
	own, err := l.spentSince(a.Midnight, now)
	if isCutOff { // The others are taken to spend all but its share.
		a.Others = max(a.Others, a.Limit-a.Most)
	}
	return Gauge{Kind: Cost, Used: a.Others + own, Limit: a.Limit}, err
}
