package drivers_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/drivertest"
	"github.com/agent-muster/muster/agents/scripted"
)

var record = flag.Bool("record", false, "record testdata again from the real CLIs; use make record-agents")

// A tape has a line for each start of a CLI with its arguments, and for each line that it read or wrote.
const (
	started = "$ "
	read    = "> "
	wrote   = "< "
)

const rootMark = "/ROOT"

func tapePath(driver, story string) string { return filepath.Join("testdata", driver, story+".tape") }

// useTape has the host play a story's tape in place of the CLI. With -record, it records the tape from
// the real CLI, whose model gives these replies in order, and the last of them from then on.
func (h *host) useTape(story string, replies ...scripted.Reply) {
	path := tapePath(h.spec.Launch.Driver, story)
	if *record {
		h.recordTape(path, replies)
		return
	}
	data, err := os.ReadFile(path)
	h.ok(err)
	h.install("exit 1")
	takes := strings.Split("\n"+strings.ReplaceAll(string(data), rootMark, h.root), "\n"+started)[1:]
	player := &player{host: h, uuids: map[string]string{}}
	h.start = func(program agents.Program) (agents.Process, error) {
		if len(takes) == 0 {
			h.t.Fatalf("the tape has no start of %q", program.Args)
		}
		lines := strings.Split(strings.TrimSpace(takes[0]), "\n")
		takes = takes[1:]
		if args := commandLine(program); !player.match(lines[0], args) {
			h.t.Errorf("started %s\nbut the tape has %s", args, lines[0])
		}
		// pi keeps the conversation in a file of ours.
		if at := slices.Index(program.Args, "--session"); at >= 0 {
			h.ok(os.WriteFile(program.Args[at+1], []byte("{}\n"), 0o600))
		}
		return startPuppet(program, func(stdin, stdout *os.File) { player.play(lines[1:], stdin, stdout) })
	}
}

func commandLine(program agents.Program) string { return strings.Join(program.Args, " ") }

type player struct {
	host *host
	// uuids maps those that the driver made up on the tape to those that it has made up now.
	uuids map[string]string
}

var uuidPattern = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

func (p *player) rename(line string) string {
	return uuidPattern.ReplaceAllStringFunc(line, func(uuid string) string {
		if now, ok := p.uuids[uuid]; ok {
			return now
		}
		return uuid
	})
}

// match reports whether the driver's line is the tape's, but for uuids that are new.
func (p *player) match(taped, sent string) bool {
	if uuidPattern.ReplaceAllString(taped, "") != uuidPattern.ReplaceAllString(sent, "") {
		return false
	}
	before, now := uuidPattern.FindAllString(taped, -1), uuidPattern.FindAllString(sent, -1)
	for i, uuid := range before {
		if known, ok := p.uuids[uuid]; ok && known != now[i] {
			return false
		}
	}
	for i, uuid := range before {
		p.uuids[uuid] = now[i]
	}
	return true
}

// play writes what the CLI wrote, each line once it has read all that the CLI had read by then.
func (p *player) play(lines []string, stdin io.Reader, stdout io.Writer) {
	input := bufio.NewScanner(stdin)
	var early []string
	for _, line := range lines {
		if text, ok := strings.CutPrefix(line, wrote); ok {
			for _, uuid := range uuidPattern.FindAllString(text, -1) {
				p.uuids[uuid] = p.rename(uuid) // the CLI's own must come back as they are
			}
			_, _ = io.WriteString(stdout, p.rename(text)+"\n") // the driver may be done
			continue
		}
		for {
			at := slices.IndexFunc(early, func(sent string) bool { return p.match(line[len(read):], sent) })
			if at >= 0 {
				early = slices.Delete(early, at, at+1)
				break
			}
			if !input.Scan() {
				p.host.t.Errorf("the driver never sent\n%s\nbut\n%s\nIf that is right, run make record-agents.", line, strings.Join(early, "\n"))
				return
			}
			early = append(early, canonical(input.Bytes()))
		}
	}
	for input.Scan() {
		early = append(early, input.Text())
	}
	if len(early) > 0 {
		p.host.t.Errorf("the driver sent what is not on the tape:\n%s", strings.Join(early, "\n"))
	}
}

// canonical sorts the keys of a line of JSON, and drops the named ones at any depth.
func canonical(line []byte, drop ...string) string {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return string(line)
	}
	var prune func(any)
	prune = func(value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, inner := range value {
				prune(inner)
				if inner == nil || slices.Contains(drop, key) {
					delete(value, key)
					if kept := keepTapedCommand(inner); kept != nil {
						value[key] = kept
					}
				}
			}
		case []any:
			for _, inner := range value {
				prune(inner)
			}
		}
	}
	prune(value)
	sorted, _ := json.Marshal(value) // it has just been decoded
	return string(sorted)
}

// keepTapedCommand returns what stays of a list that is dropped: the command that the test itself has made.
func keepTapedCommand(dropped any) (kept []any) {
	list, _ := dropped.([]any)
	for _, item := range list {
		if fields, _ := item.(map[string]any); fields["name"] == tapedCommand {
			kept = append(kept, item)
		}
	}
	return kept
}

// scrubbed lists the keys that describe the machine, or hold a CLI's own prompts and help.
func scrubbed() []string {
	return []string{
		"sections", "toolsAdded", "messages", "commands", "models", "agents", "slash_commands", "terminal_slash_commands",
		"skills", "plugins", "capabilities", "messaging_socket_path", "memory_paths", "scratchpad_path", "scratchpad_dir",
		"transcript_path", "pid", "userAgent", "serverName", "installationId", "origins", "features", "summary", "platformOs",
		"chatgpt_base_url", "websiteUrl", "output_file", "outputFile", "availableCommands", "authMethods", "modes", "availableSkills", "availableSkillDetails",
	}
}

func (h *host) recordTape(path string, replies []scripted.Reply) {
	var mu sync.Mutex
	var tape strings.Builder
	note := func(line string) {
		mu.Lock()
		defer mu.Unlock()
		// opencode leaves out the first slash.
		tape.WriteString(strings.ReplaceAll(line, h.root[1:], rootMark[1:]) + "\n")
	}
	model, err := scripted.Start(func(scripted.Request) scripted.Reply {
		mu.Lock()
		defer mu.Unlock()
		reply := replies[0]
		replies = replies[min(1, len(replies)-1):]
		return reply
	})
	h.ok(err)
	h.t.Cleanup(model.Close)
	h.spec.Env, err = drivertest.Home(h.path("home"), model.URL())
	h.ok(err)

	h.start = func(program agents.Program) (agents.Process, error) {
		note(started + commandLine(program))
		return startPuppet(program, func(stdin, stdout *os.File) { h.tap(program, stdin, stdout, note) })
	}
	h.t.Cleanup(func() {
		if !h.t.Failed() {
			h.ok(os.MkdirAll(filepath.Dir(path), 0o755))
			h.ok(os.WriteFile(path, []byte(tape.String()), 0o644))
		}
	})
}

// tap runs the real CLI between stdin and stdout, and notes each line before it passes it on.
func (h *host) tap(program agents.Program, stdin io.Reader, stdout io.Writer, note func(string)) {
	cmd := exec.Command(program.Path, program.Args[1:]...)
	cmd.Dir, cmd.Env = program.Dir, program.Env
	toCLI, inErr := cmd.StdinPipe()
	fromCLI, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		h.t.Error(err)
		return
	}
	relay := func(from io.Reader, to io.Writer, prefix string, drop ...string) {
		lines := bufio.NewScanner(from)
		for lines.Buffer(nil, 1<<24); lines.Scan(); {
			note(prefix + canonical(lines.Bytes(), drop...))
			_, _ = io.WriteString(to, lines.Text()+"\n") // the other side may be done
		}
	}
	go func() {
		relay(stdin, toCLI, read)
		_ = cmd.Process.Signal(syscall.SIGTERM) // it may be gone
		_ = toCLI.Close()                       // the signal may reach only a launcher
	}()
	relay(fromCLI, stdout, wrote, scrubbed()...)
	_ = cmd.Wait() // its exit status says nothing
}
