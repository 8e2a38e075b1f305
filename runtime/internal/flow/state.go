package flow

import (
	"context"
	"encoding/json"
	"errors"
)

var errNoMission = errors.New("state is kept by a mission, and this workflow has none; launch it with --mission NAME")

func (c *liveChildren) GetState(key string) (json.RawMessage, error) {
	if c.parent.Mission == "" {
		return nil, errNoMission
	}
	values, err := c.flows.site.Missions().State(c.parent.Mission)
	return values[key], err
}

func (c *liveChildren) SetState(ctx context.Context, key string, value json.RawMessage) error {
	if c.parent.Mission == "" {
		return errNoMission
	}
	return c.flows.site.Missions().SetState(ctx, c.parent.Mission, key, value)
}
