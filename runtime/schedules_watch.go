package runtime

import (
	"context"
	"time"

	"github.com/agent-muster/muster/runtime/internal/dirwatch"
)

func (s scheduler) WatchSchedules(ctx context.Context) <-chan struct{} {
	return dirwatch.Changes(ctx, s.book().Dir(), time.Minute)
}
