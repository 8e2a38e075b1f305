package runtime_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// probeWord, as its first argument, makes the test binary a small tool for agents to run.
const probeWord = "probe"

// probe is the command that runs that tool.
func probe(args ...string) string {
	self, _ := os.Executable() // The command then fails.
	return "'" + self + "' " + probeWord + " " + strings.Join(args, " ")
}

func serveProbe() {
	if len(os.Args) < 4 || os.Args[1] != probeWord {
		return
	}
	if err := runProbe(os.Args[2], os.Args[3:]); err != nil {
		fmt.Println("probe failed:", err)
		os.Exit(1)
	}
	syscall.Exit(0) // Under the race detector os.Exit lingers for a second, and a sandbox lets no GORACE in.
}

func runProbe(verb string, args []string) error {
	switch verb {
	case "serve": // PORT FILE
		fmt.Println("serving", args[1])
		page := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, args[1]) })
		return (&http.Server{Addr: "127.0.0.1:" + args[0], Handler: page, ReadHeaderTimeout: time.Minute}).ListenAndServe()
	case "dial": // NETWORK ADDRESS
		conn, err := net.Dial(args[0], args[1]) //nolint:noctx // The run's end ends it.
		if err == nil {
			_, err = io.Copy(os.Stdout, conn)
		}
		return err
	case "eat": // MIB
		size, err := strconv.Atoi(args[0])
		food := make([]byte, size<<20)
		for err == nil {
			for at := 0; at < len(food); at += 4096 {
				food[at]++
			}
			time.Sleep(time.Second)
		}
		return err
	default: // mcp FILE
		return serveFileOverMCP(args[0])
	}
}

// serveFileOverMCP is a server with the one tool "fetch", which reads a file.
func serveFileOverMCP(path string) error {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var call struct {
			ID     json.RawMessage
			Method string
		}
		if json.Unmarshal(lines.Bytes(), &call) != nil || call.ID == nil {
			continue
		}
		reply := `"error":{"code":-32601,"message":"no such method"}`
		switch call.Method {
		case "initialize":
			reply = `"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"probe","version":"1"}}`
		case "tools/list":
			reply = `"result":{"tools":[{"name":"fetch","inputSchema":{"type":"object"}}]}`
		case "tools/call":
			text, err := os.ReadFile(path)
			quoted, _ := json.Marshal(fmt.Sprint("fetched: ", string(text), err)) // A string always encodes.
			reply = `"result":{"content":[{"type":"text","text":` + string(quoted) + `}]}`
		}
		fmt.Printf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n", call.ID, reply)
	}
	return nil
}
