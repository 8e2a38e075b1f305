package tools

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/files"
	"github.com/agent-muster/muster/agents/drivers/internal/piped"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

const (
	// connectTimeout allows for a server that is downloaded on its first start.
	connectTimeout = 2 * time.Minute
	// exitGrace is how long a server has to end by itself, or to say why it did.
	exitGrace = 500 * time.Millisecond
	// maxToolName is the longest name that every provider takes.
	maxToolName = 64
	// maxServerTools bounds the tools of one server, and maxToolList their descriptions and schemas together.
	maxServerTools = 500
	maxToolList    = 4 << 20
)

// Server is an MCP server that is connected.
type Server struct {
	// Tools are named mcp__SERVER__TOOL.
	Tools []Tool

	name    string
	session *mcp.ClientSession
	// process is nil for a server at a URL.
	process *piped.Process
}

// CheckServer says why an MCP server could not be started. It runs nothing.
func (w Workspace) CheckServer(name string, server config.MCPServer) error {
	if server.URL != "" {
		return nil
	}
	_, _, err := w.serverProgram(name, server)
	return err
}

func (w Workspace) serverProgram(name string, server config.MCPServer) (path string, env config.Env, err error) {
	env, path = w.Env, server.Command
	for variable, value := range server.Env {
		env = env.With(variable, value)
	}
	if strings.Contains(path, "/") && !filepath.IsAbs(path) {
		path = filepath.Join(w.Cwd, path)
	}
	if path, err = env.LookPath(path); err != nil {
		return "", nil, fmt.Errorf("MCP server %q cannot start: %w; install it, or correct mcp_servers.%[1]s.command", name, err)
	}
	return path, env, nil
}

// Connect starts or reaches an MCP server, and lists its tools. ctx bounds only that.
func (w Workspace) Connect(ctx context.Context, name string, server config.MCPServer) (*Server, error) {
	s := &Server{name: name}
	transport := overHTTP(server.URL)
	if server.URL == "" {
		var err error
		if transport, err = s.start(w, server); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if err := s.listTools(ctx, w, transport); err != nil {
		s.end()
		said := ""
		if s.process != nil && s.process.Exited() {
			said = s.process.Stderr.Quote()
		}
		s.Close()
		return nil, fmt.Errorf("MCP server %q did not start; check mcp_servers.%[1]s: %w%s", name, err, said)
	}
	return s, nil
}

func (s *Server) start(w Workspace, server config.MCPServer) (mcp.Transport, error) {
	path, env, err := w.serverProgram(s.name, server)
	if err != nil {
		return nil, err
	}
	s.process, err = piped.Start(w.Host, agents.Program{Path: path, Args: append([]string{server.Command}, server.Args...), Dir: w.Cwd, Env: env})
	if err != nil {
		return nil, fmt.Errorf("MCP server %q: %w", s.name, err)
	}
	return overPipes(s.process), nil
}

func (s *Server) listTools(ctx context.Context, w Workspace, transport mcp.Transport) (err error) {
	client := mcp.NewClient(&mcp.Implementation{Name: "muster", Version: "1"}, nil)
	if s.session, err = client.Connect(ctx, transport, nil); err != nil {
		return err
	}
	size := 0
	for tool, err := range s.session.Tools(ctx, nil) {
		if err != nil {
			return err
		}
		if len(s.Tools) == maxServerTools {
			return fmt.Errorf("it has more than %d tools", maxServerTools)
		}
		schema := json.RawMessage("{}")
		if tool.InputSchema != nil {
			if schema, err = json.Marshal(tool.InputSchema); err != nil {
				return err
			}
		}
		if size += len(tool.Name) + len(tool.Description) + len(schema); size > maxToolList {
			return fmt.Errorf("it describes its tools in more than %d MiB", maxToolList>>20)
		}
		name := "mcp__" + s.name + "__" + tool.Name
		s.Tools = append(s.Tools, Tool{
			Name: name, OfferedAs: portableName(name), Description: cmp.Or(tool.Description, tool.Name), Schema: schema,
			Prepare: func(args string) (Action, error) { return s.prepare(w, tool.Name, args) },
		})
	}
	return nil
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

func (s *Server) prepare(w Workspace, tool, args string) (Action, error) {
	if err := decode(args, nil, &struct{}{}); err != nil {
		return Action{}, err
	}
	return Action{Subject: args, Run: func(ctx context.Context, _ artifacts.ToolCall) (artifacts.ToolResult, error) {
		reply, err := s.session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(args)})
		if err != nil {
			return artifacts.ToolResult{}, fmt.Errorf("MCP server %q: %w", s.name, err)
		}
		return w.serverResult(reply)
	}}, nil
}

func (w Workspace) serverResult(reply *mcp.CallToolResult) (artifacts.ToolResult, error) {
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
			path, err := w.keepImage(content.Data, cmp.Or(files.PictureType(content.Data), "bin"))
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
	result.Output = w.bounded(strings.Join(texts, "\n"))
	return result, nil
}

// Close ends the server.
func (s *Server) Close() {
	s.end()
	if s.process != nil {
		s.process.Stop()
	}
	if s.session != nil {
		_ = s.session.Close() // It is going away, so its errors change nothing.
	}
}

// end ends the server's program, if it has one.
func (s *Server) end() {
	if s.process == nil {
		return
	}
	s.process.CloseStdin()
	select {
	case <-s.process.Done():
	case <-time.After(exitGrace):
		s.process.Kill()
	}
}
