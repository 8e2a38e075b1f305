package builtin_test

import (
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/config"
)

func TestAServersSchemaArrivesWhole(t *testing.T) {
	const schema = `{"$defs":{"size":{"enum":["S","L"],"type":["string","null"]}},"properties":{"size":{"anyOf":[{"$ref":"#/$defs/size"}]}},"type":"object"}`
	onEachAPI(t, func(t *testing.T, api config.API) {
		r := newRun(t, api, inOrder(scripted.Reply{Text: "Done."}))
		r.useServer("local")
		r.spec.Settings.MCPServers["local"] = handMade(`printf %s '{"name":"a","inputSchema":`+schema+`}'`, "read -r line")
		r.finish()
		contains(t, string(r.lastRequest().Body), `"$defs":{"size":{"enum":["S","L"],"type":["string","null"]}}`, `{"anyOf":[{"$ref":"#/$defs/size"}]}`)
	})
}
