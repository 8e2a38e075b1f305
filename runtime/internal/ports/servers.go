package ports

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// maxProcesses is how many are looked at.
const maxProcesses = 5000

// Server is a process that listens on a TCP port, which is one of its own network's.
type Server struct {
	Name string
	Port int
}

// Servers returns those among the descendants of a process, by port. It finds none on a system without /proc.
func Servers(ancestor int) (servers []Server) {
	// Each network has its table, by the inodes of its sockets.
	tables := map[string]map[string]int{}
	for queue, seen := childrenOf(strconv.Itoa(ancestor)), 0; len(queue) > 0 && seen < maxProcesses; queue, seen = queue[1:], seen+1 {
		folder := "/proc/" + queue[0]
		queue = append(queue, childrenOf(queue[0])...)
		for _, inode := range socketsOf(folder) {
			network, _ := os.Readlink(folder + "/ns/net") // It may have just ended.
			if tables[network] == nil {
				tables[network] = listening(folder)
			}
			port := tables[network][inode]
			if port != 0 && !slices.ContainsFunc(servers, func(known Server) bool { return known.Port == port }) {
				servers = append(servers, Server{Name: nameOf(folder), Port: port})
			}
		}
	}
	slices.SortFunc(servers, func(a, b Server) int { return cmp.Compare(a.Port, b.Port) })
	return servers
}

func read(path string) string {
	text, _ := os.ReadFile(path) // Its process may have just ended.
	return string(text)
}

func nameOf(folder string) string {
	program, _, _ := strings.Cut(read(folder+"/cmdline"), "\x00")
	return filepath.Base(program)
}

func childrenOf(pid string) (children []string) {
	threads, _ := os.ReadDir("/proc/" + pid + "/task") // It may have just ended.
	for _, thread := range threads {
		children = append(children, strings.Fields(read("/proc/"+pid+"/task/"+thread.Name()+"/children"))...)
	}
	return children
}

func socketsOf(folder string) (inodes []string) {
	descriptors, _ := os.ReadDir(folder + "/fd") // It may have just ended.
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(folder + "/fd/" + descriptor.Name()) // It may have just been closed.
		if inode, isSocket := strings.CutPrefix(target, "socket:["); isSocket {
			inodes = append(inodes, strings.TrimSuffix(inode, "]"))
		}
	}
	return inodes
}

// listening reads the tables that proc_net(5) describes.
func listening(folder string) map[string]int {
	const address, state, inode, listens = 1, 3, 9, "0A"
	ports := map[string]int{}
	for line := range strings.Lines(read(folder+"/net/tcp") + read(folder+"/net/tcp6")) {
		if fields := strings.Fields(line); len(fields) > inode && fields[state] == listens {
			_, hex, _ := strings.Cut(fields[address], ":")
			port, _ := strconv.ParseUint(hex, 16, 16) // The kernel wrote it.
			ports[fields[inode]] = int(port)
		}
	}
	return ports
}
