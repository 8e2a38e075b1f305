// Package mcp serves a parent agent's tools over the Model Context Protocol. The tools themselves are
// the runtime's.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/runtime"
)

// Serve speaks to one client until it hangs up or ctx ends. The client's runs work in the folder dir,
// and go on afterwards. Nothing else may write to stdout meanwhile.
func Serve(ctx context.Context, fleet *runtime.Fleet, dir string, stdin io.Reader, stdout io.Writer, version string) error {
	supervisor, err := fleet.Supervise(dir)
	if err != nil {
		return err
	}
	server := sdk.NewServer(&sdk.Implementation{Name: "muster", Version: version}, &sdk.ServerOptions{
		Instructions: supervisor.Instructions(),
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
	for _, tool := range supervisor.Tools() {
		// The generic AddTool would validate by the schema, and refuse the null and "" that models send.
		server.AddTool(&sdk.Tool{
			Name: tool.Name, Description: tool.Description, InputSchema: tool.Schema,
			Annotations: &sdk.ToolAnnotations{ReadOnlyHint: tool.ReadOnly},
		}, handler(ctx, tool))
	}
	err = server.Run(ctx, &sdk.IOTransport{Reader: io.NopCloser(stdin), Writer: keptOpen{stdout}})
	if err == nil || ctx.Err() != nil || errors.Is(err, io.EOF) {
		return nil //nolint:nilerr // These are the ways for a server to end.
	}
	return fmt.Errorf("serve MCP: %w", err)
}

// handler ends a call when serving does, since the SDK would wait for it.
func handler(serving context.Context, tool runtime.SupervisorTool) sdk.ToolHandler {
	return func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(serving, cancel)()

		progress := sdk.ProgressNotificationParams{ProgressToken: request.Params.GetProgressToken()}
		text, err := tool.Call(ctx, string(request.Params.Arguments), func(message string) {
			if progress.ProgressToken != nil {
				progress.Progress, progress.Message = progress.Progress+1, plain.Line(message)
				_ = request.Session.NotifyProgress(ctx, new(progress)) // A client that is gone ends the call.
			}
		})
		if err != nil {
			text = err.Error()
		}
		return &sdk.CallToolResult{IsError: err != nil, Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil
	}
}

// keptOpen is a writer that belongs to the caller.
type keptOpen struct{ io.Writer }

func (keptOpen) Close() error { return nil }
