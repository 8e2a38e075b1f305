package doctor

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"time"

	"github.com/agent-muster/muster/runtime/internal/gridfile"
	"github.com/agent-muster/muster/runtime/internal/machines"
)

// gridPatience is how long the hub, or a program that is asked for its version, has to answer.
const gridPatience = 10 * time.Second

// examineGrid says nothing on a machine that is in no grid.
func (d Doctor) examineGrid(ctx context.Context, e *examination) {
	grid := machines.Of(d.site.Paths, d.site.Env)
	if !grid.IsMember() {
		return
	}
	e.section = "grid"
	version, usable := d.examineGridBinary(ctx, e)
	if !usable {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, gridPatience)
	defer cancel()
	members, err := grid.Machines(ctx)
	if err != nil {
		e.add(SeverityFault, "hub", err.Error(), "check that this machine reaches its port; until the hub answers, --on launches nothing")
		return
	}
	e.add(SeverityOK, "hub", "answers", "")
	for _, member := range members {
		if !member.Desk {
			examineHost(e, member, version)
		}
	}
}

// examineGridBinary returns what muster-grid says of its version.
func (d Doctor) examineGridBinary(ctx context.Context, e *examination) (version string, usable bool) {
	command, err := gridfile.Command(d.site.Env)
	if err != nil {
		e.add(SeverityFault, gridfile.Binary, err.Error(), "")
		return "", false
	}
	const remedy = "install muster and muster-grid from one release, side by side"
	if version, err = d.versionOf(ctx, command.Path); err != nil {
		e.add(SeverityFault, gridfile.Binary, fmt.Sprintf("%s cannot be used: %v", command.Path, err), remedy)
		return "", false
	}
	// A program that only embeds the runtime has no muster beside it.
	if muster, err := gridfile.Beside("muster"); err == nil {
		if own, err := d.versionOf(ctx, muster); err == nil && own != version {
			e.add(SeverityFault, gridfile.Binary, fmt.Sprintf("%s is %s, and muster is %s", command.Path, version, own), remedy)
			return version, false
		}
	}
	e.add(SeverityOK, gridfile.Binary, command.Path, "")
	return version, true
}

// versionOf returns the version and the commit of a program, as a host reports its own.
func (d Doctor) versionOf(ctx context.Context, program string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, gridPatience)
	defer cancel()
	command := exec.CommandContext(ctx, program, "--version")
	command.Env = append([]string{}, d.site.Env...)
	said, err := command.Output()
	if err != nil {
		return "", err
	}
	found := regexp.MustCompile(`^\S+ (\S+) \(commit ([^,]+),`).FindStringSubmatch(string(said))
	if found == nil {
		return "", fmt.Errorf("it gives its version as %.80q", said)
	}
	return found[1] + " " + found[2], nil
}

func examineHost(e *examination, host gridfile.Machine, version string) {
	switch {
	case !host.Online:
		since := ""
		if !host.Heard.IsZero() {
			since = " since " + host.Heard.Local().Format("Mon 2 Jan 15:04")
		}
		e.add(SeverityWarning, host.Name, "is away"+since, "run muster serve on it; if it is off for good: muster hosts remove "+host.Name)
	case host.Version != version:
		e.add(SeverityWarning, host.Name, "has another version of muster: "+host.Version, "upgrade the older one, the hub first; a host gets no run that it does not know all of")
	case host.Draining:
		e.add(SeverityWarning, host.Name, "is draining, so it gets no runs", "to end that, run on it: muster serve --stop && muster serve")
	case host.Slots > 0 && len(host.Drivers) == 0:
		e.add(SeverityWarning, host.Name, "has no driver that it can use", "run muster setup on it, and serve again from a shell that has the keys")
	default:
		e.add(SeverityOK, host.Name, fmt.Sprintf("is online, with %d of %d slots in use", host.Running, host.Slots), "")
	}
}
