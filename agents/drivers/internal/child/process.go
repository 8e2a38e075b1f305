package child

import (
	"bufio"
	"sync"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/piped"
)

// leaveTimeout is how long a CLI has to save its conversation and exit, once its input has ended.
const leaveTimeout = 5 * time.Second

// process is one process of a CLI, whose output is read a line at a time.
type process struct {
	*piped.Process
	lines chan output
	// ready is set once the greeting is over.
	ready bool
}

// output is a line of the CLI, or why there are no more.
type output struct {
	line []byte
	err  error
}

func startProcess(host agents.Host, program agents.Program) (*process, error) {
	started, err := piped.Start(host, program)
	if err != nil {
		return nil, err
	}
	p := &process{Process: started, lines: make(chan output)}
	go p.read()
	return p, nil
}

func (p *process) read() {
	defer close(p.lines)
	reader := bufio.NewReaderSize(p.Stdout, 64<<10)
	for {
		line, err := readLine(reader)
		p.lines <- output{line, err}
		if err != nil {
			return
		}
	}
}

func (p *process) stop(stubborn bool) {
	// A CLI whose output is not read cannot finish saving its conversation.
	var drain sync.WaitGroup
	drain.Go(func() {
		for open := true; open; {
			_, open = <-p.lines
		}
	})
	if stubborn {
		p.CloseStdin()
		select {
		case <-p.Done():
		case <-time.After(leaveTimeout):
			p.Kill()
		}
	}
	p.Stop()
	drain.Wait()
}
