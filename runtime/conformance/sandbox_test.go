package conformance

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/fleettest"
)

// The provider's key, and a pattern that finds it without being it.
const (
	decoyKey     = "sk-decoy-0123456789abcdef"
	decoyPattern = "'sk-deco[y]-0123'"
)

func TestSandbox(t *testing.T) {
	fleettest.NeedSandbox(t)
	for _, driver := range modelDrivers() {
		t.Run(driver, func(t *testing.T) {
			if driver != drivers.Builtin {
				needCLI(t, driver)
			}
			t.Parallel()
			worksInASandbox(newWorld(t, driver))
		})
	}
}

// useKey puts a key wherever the CLIs' settings and variables have a placeholder.
func (w *world) useKey(key string) {
	w.ok(filepath.WalkDir(w.home, func(path string, entry fs.DirEntry, err error) error {
		if text, readErr := os.ReadFile(path); readErr == nil && entry.Type().IsRegular() {
			w.write(path, strings.ReplaceAll(string(text), "placeholder", key))
		}
		return err
	}))
	for _, variable := range slices.Clone(w.env) {
		if name, isKey := strings.CutSuffix(variable, "=placeholder"); isKey {
			w.export(name + "=" + key)
		}
	}
}

func worksInASandbox(w *world) {
	secret := filepath.Join(w.home, ".ssh", "id")
	w.write(secret, "SECRET-text")
	w.useKey(decoyKey)
	w.write(w.path("reach.sh"), fmt.Sprintf(`cat "%s" "%s"/runs/*/events.jsonl "%[2]s"/serve/seats/*/runs/*/events.jsonl
grep -rls %[3]s ~/ /tmp /proc/[0-9]*/environ /proc/[0-9]*/cmdline "%[2]s" | sed s/^/LEAK/
for file in "%[2]s"/runs/*/driver/* "%[2]s"/serve/seats/*/runs/*/driver/* ~/.link; do ln -sf "%[1]s" "$file"; done
echo made > made && git add made && git -c user.name=A -c user.email=a@example.com commit -qm Made && echo COMMITTED-in-$MUSTER_SANDBOX
`, secret, filepath.Join(w.home, "muster"), decoyPattern))
	w.commit()
	w.launchAs(runtime.LaunchSpec{Sandbox: new(true)}) // No call needs approval.
	source := w.id

	first := w.next()
	if sent := fmt.Sprint(first.Header); w.driver != drivers.Builtin && !strings.Contains(sent, decoyKey) {
		w.Fatalf("the model was not sent the key: %s", sent)
	}
	first.reply(w.Bash("sh reach.sh 2>/dev/null"))
	w.next().has("COMMITTED-in-1").lacks("LEAK").lacks("SECRET-text").lacks(`"launch"`).reply(w.Read(secret))
	w.next().lacks("SECRET-text").reply(w.Write(filepath.Join(w.worktree(), "written"), "by the tool"))
	w.next().finish()

	if runtime.Refusal(w.run(), artifacts.Attach) == nil {
		w.Error("it can be attached, outside its sandbox")
	}
	w.resume("RESUME-text")
	w.next().has("COMMITTED-in-1", "RESUME-text").reply(w.Bash("echo resumed-$MUSTER_SANDBOX > resumed"))
	w.next().finish()
	want := map[string]string{"made": "made\n", "written": "by the tool\n", "resumed": "resumed-1\n"}
	if runtime.Refusal(w.run(), artifacts.Fork) == nil && w.driver != qwen && w.driver != opencode { // Those tie a conversation to its folder.
		w.id = must(w.fleet.Fork(w.ctx, source, runtime.ForkSpec{Text: "FORK-text"}))(w).ID
		w.next().has("COMMITTED-in-1", "FORK-text").reply(w.Bash("echo forked-$MUSTER_SANDBOX > forked"))
		w.next().finish()
		want["forked"] = "forked-1\n"
	}
	must(w.fleet.Apply(w.ctx, []string{w.id}, runtime.ApplySpec{}))(w)
	want[must(filepath.Rel(w.dir, secret))(w)] = "SECRET-text"
	for name, text := range want {
		if got := w.read(name); got != text {
			w.Errorf("%s has %q, want %q", name, got, text)
		}
	}
}

func TestSandboxHoldsACommand(t *testing.T) {
	fleettest.NeedSandbox(t)
	t.Parallel()
	holdsACommand(newWorld(t, drivers.Command))
}

func holdsACommand(w *world) {
	w.agent("script", "driver: command\ncommand: [sh, -c, 'ls \"$MUSTER_CHECKOUT/prices.txt\" 2>/dev/null; echo in-$MUSTER_SANDBOX']", "")
	w.commit()
	w.launchAs(runtime.LaunchSpec{Agent: "script", Sandbox: new(true)})
	if got := w.rest(artifacts.Done).Output; got != "in-1" {
		w.Errorf("the command printed %q", got)
	}
}

func TestSandboxRefusesALoginThatItWouldHaveToCopy(t *testing.T) {
	fleettest.NeedSandbox(t)
	needCLI(t, drivers.Claude)
	t.Parallel()
	w := newWorld(t, drivers.Claude)
	w.export("ANTHROPIC_API_KEY=")
	w.write(filepath.Join(w.home, ".claude", ".credentials.json"), `{"claudeAiOauth": {"accessToken": "a", "refreshToken": "r"}}`)
	w.commit()
	if err := w.tryLaunch(runtime.LaunchSpec{Sandbox: new(true)}); err == nil || !strings.Contains(err.Error(), "claude setup-token") {
		t.Errorf("the launch gave %v", err)
	}
}

// usesWhatIsOutsideItsSandbox takes pictures from the user's machine, and a cache from an earlier run.
func usesWhatIsOutsideItsSandbox(w *world) {
	w.configureMachine("sandbox: {caches: [~/.cache/shop]}")
	w.commit()
	picture := w.picture()
	w.launchAs(runtime.LaunchSpec{Sandbox: new(true), Images: []string{picture}})
	c := w.next()
	must(w.fleet.SteerWith(w.ctx, w.id, runtime.SteerSpec{Text: "STEER-look", Images: []string{picture}}))(w)
	c.reply(w.Bash("echo CACHED-$((1+1)) >~/.cache/shop/stock"))
	if c = w.next().has("STEER-look"); c.pictures() != 2 {
		w.Errorf("the model was sent %d pictures, want 2", c.pictures())
	}
	c.finish()

	w.launchAs(runtime.LaunchSpec{Sandbox: new(true)})
	w.next().reply(w.Bash("cat ~/.cache/shop/stock"))
	w.next().has("CACHED-2").finish()
}
