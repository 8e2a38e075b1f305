package budget

import (
	"testing"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

func TestTheDayIsTheReadersWhateverZoneEachCallWasMadeIn(t *testing.T) {
	store := artifacts.NewStore(t.TempDir())
	east, west := time.FixedZone("east", 13*3600), time.FixedZone("west", -8*3600)
	for cost, at := range map[float64]time.Time{
		1: time.Date(2030, 3, 9, 10, 0, 0, 0, time.UTC).In(west),
		2: time.Date(2030, 3, 9, 12, 0, 0, 0, time.UTC).In(east),
		4: time.Date(2030, 3, 10, 1, 0, 0, 0, time.UTC).In(west),
	} {
		if err := store.RecordSpend(artifacts.Spend{Time: at, CallUsage: artifacts.CallUsage{CostUSD: &cost}}, nil); err != nil {
			t.Fatal(err)
		}
	}
	ledgers, now := NewLedgers(store), time.Date(2030, 3, 10, 2, 0, 0, 0, time.UTC)
	for zone, want := range map[*time.Location]float64{time.UTC: 4, east: 6, west: 7} {
		gauges, err := ledgers.Gauges(artifacts.Status{}, nil, config.Limits{DailyCost: 10}, now.In(zone))
		if err != nil || len(gauges) != 1 || gauges[0].Used != want {
			t.Errorf("in the zone %v, got %+v and %v, want $%v used", zone, gauges, err, want)
		}
	}
}
