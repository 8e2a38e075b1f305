package tools

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-muster/muster/agents"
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
	// maxServerTools bounds the tools of one server, and maxStderr what is kept of its complaints.
	maxServerTools = 500
	maxStderr      = 1 << 10
)

// Server is an MCP server that is connected.
type Server struct {
	// Tools are named mcp__SERVER__TOOL.
	Tools []Tool

	name    string
	session *mcp.ClientSession
	// process is nil for a server at a URL.
	process    agents.Process
	pipes      []*os.File
	stderr     tail
	stopStderr func()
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
	s := &Server{name: name, stopStderr: func() {}}
	var transport mcp.Transport = &mcp.StreamableClientTransport{Endpoint: server.URL, DisableStandaloneSSE: true}
	if server.URL == "" {
		var err error
		if transport, err = s.start(w, server); err != nil {
			s.Close()
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if err := s.listTools(ctx, w, transport); err != nil {
		s.Close()
		if said := strings.TrimSpace(string(s.stderr)); said != "" {
			err = fmt.Errorf("%w; it said: %s", err, said)
		}
		return nil, fmt.Errorf("MCP server %q did not start; check mcp_servers.%[1]s: %w", name, err)
	}
	return s, nil
}

func (s *Server) start(w Workspace, server config.MCPServer) (mcp.Transport, error) {
	path, env, err := w.serverProgram(s.name, server)
	if err != nil {
		return nil, err
	}
	stdin, toServer, inErr := os.Pipe()
	fromServer, stdout, outErr := os.Pipe()
	complaints, stderr, errErr := os.Pipe()
	defer stdin.Close()
	defer stdout.Close()
	defer stderr.Close()
	s.pipes = []*os.File{toServer, fromServer}
	if errErr == nil {
		s.stopStderr = follow(complaints, &s.stderr)
	}
	if err = errors.Join(inErr, outErr, errErr); err == nil {
		s.process, err = w.start(agents.Program{
			Path: path, Args: append([]string{server.Command}, server.Args...), Dir: w.Cwd, Env: env,
			Stdin: stdin, Stdout: stdout, Stderr: stderr,
		})
	}
	if err != nil {
		return nil, fmt.Errorf("start MCP server %q: %w", s.name, err)
	}
	return &mcp.IOTransport{Reader: fromServer, Writer: toServer}, nil
}

func (s *Server) listTools(ctx context.Context, w Workspace, transport mcp.Transport) (err error) {
	client := mcp.NewClient(&mcp.Implementation{Name: "muster", Version: "1"}, nil)
	if s.session, err = client.Connect(ctx, transport, nil); err != nil {
		return err
	}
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
			path, err := w.keepImage(content.Data, cmp.Or(imageType(content.Data), "bin"))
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

// Close ends the server. It is going away, so its errors change nothing.
func (s *Server) Close() {
	for _, pipe := range s.pipes {
		_ = pipe.Close()
	}
	if s.process != nil {
		select {
		case <-s.process.Done():
		case <-time.After(exitGrace):
			s.process.Kill()
		}
	}
	if s.session != nil {
		_ = s.session.Close()
	}
	s.stopStderr()
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = last(append(*t, last(p, maxStderr)...), maxStderr)
	return len(p), nil
}
