package tools

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/files"
	"github.com/agent-muster/muster/agents/toolparams"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

const (
	// maxToolName is the longest name that every provider takes.
	maxToolName = 64
	// maxServerTools bounds the tools of one server, and maxToolList their descriptions and schemas together.
	maxServerTools = 500
	maxToolList    = 4 << 20
)

// Server is an MCP server. It takes one call at a time.
type Server struct {
	// Tools are named mcp__SERVER__TOOL. Connect lists them.
	Tools []Tool

	name      string
	workspace Workspace
	settings  config.ExpandedMCPServer
	// A server has a program or an endpoint.
	program                     agents.Program
	endpoint                    *endpoint
	hideInErrors, hideInResults *strings.Replacer

	// connection is nil while the server is down.
	connection *connection
	restarts   int
}

// Server returns an MCP server that is not connected yet, or says why it could not be. It runs nothing.
func (w Workspace) Server(name string, settings config.ExpandedMCPServer) (*Server, error) {
	s := &Server{name: name, workspace: w, settings: settings}
	s.hideInErrors, s.hideInResults = hiders(settings)
	if settings.Command == "" {
		address, err := settings.Address()
		if err != nil {
			return nil, s.errorf("MCP server %q cannot be reached: %v; correct %s", name, err, s.place(".url"))
		}
		s.endpoint = &endpoint{url: address, headers: settings.Headers, transport: http.DefaultTransport}
		if w.Dial != nil {
			s.endpoint.transport = &http.Transport{DialContext: w.Dial, IdleConnTimeout: time.Minute}
		}
		return s, nil
	}
	path, env, err := settings.Program(w.Env)
	if err != nil {
		return nil, s.errorf("MCP server %q cannot start: %v; install it, or correct %s", name, err, s.place(".command"))
	}
	s.program = agents.Program{Path: path, Args: append([]string{settings.Command}, settings.Args...), Dir: settings.Dir, Env: env}
	return s, nil
}

// place says where the user finds one of the server's settings.
func (s *Server) place(setting string) string {
	return cmp.Or(s.settings.File, "mcp_servers."+s.name+setting)
}

// errorf is an error with no secret in it, and with the likely causes after it.
func (s *Server) errorf(format string, args ...any) error {
	lines := append([]string{fmt.Sprintf(format, args...)}, s.settings.Warnings...)
	if s.endpoint != nil && s.endpoint.wantsCredentials() {
		lines = append(lines, "Give it a valid token under headers: muster cannot sign in with OAuth.")
	}
	return errors.New(s.hideInErrors.Replace(strings.Join(lines, "\n")))
}

// Connect starts or reaches the server, and lists its tools. ctx bounds only that.
func (s *Server) Connect(ctx context.Context) (err error) {
	s.connection, err = s.connect(ctx)
	if err != nil {
		return cmp.Or(ctx.Err(), s.errorf("MCP server %q did not start; check %s: %v", s.name, s.place(""), err))
	}
	for _, tool := range s.connection.tools {
		name := "mcp__" + s.name + "__" + tool.Name
		s.Tools = append(s.Tools, Tool{
			Name: name, OfferedAs: portableName(name), Description: cmp.Or(tool.Description, tool.Name), Schema: schemaOf(tool),
			Prepare: func(args string) (Action, error) { return s.prepare(tool.Name, args) },
		})
	}
	return nil
}

func listTools(ctx context.Context, session *mcp.ClientSession) ([]*mcp.Tool, error) {
	var tools []*mcp.Tool
	listed, size := 0, 0
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		listed++
		size += len(tool.Name) + len(tool.Description) + len(schemaOf(tool))
		switch {
		case listed > maxServerTools:
			return nil, fmt.Errorf("it has more than %d tools", maxServerTools)
		case size > maxToolList:
			return nil, fmt.Errorf("it describes its tools in more than %d MiB", maxToolList>>20)
		case !slices.ContainsFunc(tools, func(other *mcp.Tool) bool { return other.Name == tool.Name }):
			tools = append(tools, tool) // Providers refuse a name that comes twice.
		}
	}
	return tools, nil
}

// schemaOf is a tool's whole schema, with the two keywords that providers demand of every one.
func schemaOf(tool *mcp.Tool) json.RawMessage {
	schema := map[string]any{"type": "object", "properties": struct{}{}}
	given, _ := tool.InputSchema.(map[string]any)
	for keyword, value := range given {
		if value != nil {
			schema[keyword] = value
		}
	}
	data, _ := json.Marshal(schema) // It was decoded from JSON.
	return data
}

// portableName is a name that every provider takes. One that had to be changed ends in a hash, to stay unique.
func portableName(full string) string {
	name := strings.Map(func(r rune) rune {
		if r == '-' || ('0' <= r && r <= '9') || ('a' <= r && r <= 'z') || ('A' <= r && r <= 'Z') {
			return r
		}
		return '_'
	}, full)
	if name == full && len(name) <= maxToolName {
		return name
	}
	sum := sha256.Sum256([]byte(full))
	return fmt.Sprintf("%.*s_%x", maxToolName-7, name, sum[:3])
}

func (s *Server) prepare(tool, args string) (Action, error) {
	if _, err := toolparams.Read[struct{}](args, nil); err != nil {
		return Action{}, err
	}
	return Action{Subject: args, Run: func(ctx context.Context, _ artifacts.ToolCall) (artifacts.ToolResult, error) {
		reply, err := s.call(ctx, &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(args)})
		if err != nil {
			return artifacts.ToolResult{}, cmp.Or(ctx.Err(), s.errorf("MCP server %q: %v", s.name, err))
		}
		return s.result(reply)
	}}, nil
}

func (s *Server) result(reply *mcp.CallToolResult) (artifacts.ToolResult, error) {
	result := artifacts.ToolResult{Failed: reply.IsError}
	var texts []string
	for _, content := range reply.Content {
		text := "[content that is neither text nor a picture is left out]"
		switch content := content.(type) {
		case *mcp.TextContent:
			text = content.Text
		case *mcp.ResourceLink:
			text = content.URI
		case *mcp.EmbeddedResource:
			if content.Resource != nil {
				text = cmp.Or(content.Resource.Text, text)
			}
		case *mcp.ImageContent:
			path, err := s.workspace.keepImage(content.Data, cmp.Or(files.PictureType(content.Data), "bin"))
			if err != nil {
				return result, err
			}
			text, result.Images = "[a picture]", append(result.Images, path)
		}
		texts = append(texts, text)
	}
	if len(texts) == 0 && reply.StructuredContent != nil {
		data, err := json.Marshal(reply.StructuredContent)
		if err != nil {
			return result, err
		}
		texts = append(texts, string(data))
	}
	result.Output = s.workspace.bounded(s.hideInResults.Replace(strings.Join(texts, "\n")))
	return result, nil
}
