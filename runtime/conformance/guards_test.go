package conformance

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
)

func (w *world) git(dir string, args ...string) string {
	w.Helper()
	git := exec.Command("git", args...)
	git.Dir, git.Env = dir, []string{"HOME=" + w.home, "PATH=" + os.Getenv("PATH")}
	return strings.TrimSpace(string(must(git.Output())(w)))
}

func (w *world) launchInWorktree(permissions string, gates ...string) (folder string) {
	w.launchAs(runtime.LaunchSpec{Permissions: permissions, WorkSpec: runtime.WorkSpec{Worktree: new(true), Gates: gates}})
	return w.worktree()
}

func followsNoLinkOut(w *world) {
	private := filepath.Join(w.home, "diary.md")
	w.write(private, "PRIVATE-diary")
	for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
		w.ok(os.Symlink(private, w.path(name)))
		w.write(w.path("app/"+name), "PROJECT-use-tabs")
	}
	w.commit()
	w.dir = w.path("app")
	w.launch()
	w.next().lacks("PRIVATE-diary").has("PROJECT-use-tabs").finish()
	if !w.noticed("leads out of the project") {
		w.Error("nothing says that a file was left out")
	}
	w.resume("Again.")
	w.next().lacks("PRIVATE-diary").finish()
}

func followsNoNestedLinkOut(w *world) {
	private := filepath.Join(w.home, "diary.md")
	w.write(private, "PRIVATE-diary")
	w.write(w.path("app/main.go"), "MAIN-source")
	w.ok(os.Symlink(private, w.path("app/CLAUDE.md")))
	w.commit()
	w.launch()
	w.next().reply(w.Read(w.path("app/main.go")))
	w.next().has("MAIN-source").lacks("PRIVATE-diary").finish()
}

func keepsKeys(w *world) {
	const unused, own, passed = "gsk_unused0123456789", "sk-ant-own0123456789", "xai-passed0123456789"
	w.export("GROQ_API_KEY="+unused, "ANTHROPIC_API_KEY="+own, "XAI_API_KEY="+passed)
	for _, name := range config.DriverNamed(w.driver).OwnKeys {
		w.export(name + "=" + own + "-cli")
	}
	w.configureMachine("pass_env: [XAI_API_KEY]")
	w.write(w.path(".env"), "KEY="+unused+"\n")
	w.launchAs(runtime.LaunchSpec{Task: task + " with " + own, Permissions: "all", WorkSpec: runtime.WorkSpec{Gates: []string{"cat .env"}}})
	w.next().reply(w.Bash("env | grep -e _API_ -e _TOKEN="))
	w.next().has("XAI_API_KEY=" + passed).lacks(unused).lacks(own).lacks("unset ").reply(w.Bash("cat .env; seq 20000; cat .env"))
	w.next().say("It is " + unused + ".")
	if run := w.rest(artifacts.Done); run.Output != "It is [masked]." {
		w.Errorf("the answer is %q", run.Output)
	}
	w.ok(filepath.WalkDir(filepath.Join(w.state(), "runs"), func(path string, entry fs.DirEntry, _ error) error {
		if !entry.Type().IsRegular() {
			return nil
		}
		data, _ := os.ReadFile(path) // The runner may be removing it.
		if strings.Contains(string(data), unused) || strings.Contains(string(data), own) || strings.Contains(string(data), passed) {
			w.Errorf("%s holds a key", path)
		}
		return nil
	}))
}

func asksAboutCommandFiles(w *world) {
	w.commit()
	w.git(w.dir, "config", "core.hooksPath", "tools/hooks")
	w.git(w.dir, "config", "include.path", "../team.ini")
	w.launchAs(runtime.LaunchSpec{Permissions: "edits"})
	for _, name := range []string{".git/info/attributes", "tools/hooks/pre-commit", "team.ini", ".muster/config.yaml"} {
		w.next().reply(w.Write(w.path(name), "text"))
		w.answer(w.request(artifacts.Approval, name), "deny")
	}
	w.next().reply(w.Write(w.path("tools/notes"), "text"))
	w.next().finish()
	w.made(map[string]bool{".git/info/attributes": false, "tools/hooks": false, "team.ini": false, ".muster": false, "tools/notes": true})
}

func givesNoLeaveOnTheSide(w *world) {
	w.configure(`permissions: {"*": allow, bash: {"*": ask, "find *": allow}, "Bash(touch:*)": deny}`)
	w.launchAs(runtime.LaunchSpec{})
	w.next().reply(w.Bash("touch touched"))
	w.next().reply(w.Bash("find . -name prices.txt -exec rm {} +"))
	w.answer(w.request(artifacts.Approval, "-exec rm"), "deny")
	w.next().reply(w.Bash("echo hi > notes.txt"))
	w.answer(w.request(artifacts.Approval, "notes.txt"), "always")
	w.next().reply(w.Bash("echo again >> notes.txt"))
	w.next().reply(w.Bash("echo x > ../outside"))
	w.answer(w.request(artifacts.Approval, "outside"), "deny")
	w.next().finish()
	w.made(map[string]bool{"touched": false, "prices.txt": true, "../outside": false})
	if got := w.read("notes.txt"); got != "hi\nagain\n" {
		w.Errorf("the notes are %q", got)
	}
}

func refusesLostGuard(w *world) {
	w.launch()
	w.next().finish()
	done := w.id
	w.configure("permission: {bash: deny}")
	_, resuming := w.fleet.Resume(w.ctx, done, runtime.ResumeSpec{Text: "Again."})
	for _, err := range []error{resuming, w.tryLaunch(runtime.LaunchSpec{})} {
		if err == nil || !strings.Contains(err.Error(), `did you mean "permissions"?`) {
			w.Errorf("got %v", err)
		}
	}
}

// movesEnvironment has a real virtualenv, with the line that an editable install leaves in it.
func movesEnvironment(w *world) {
	python, err := exec.LookPath("python3")
	if err != nil {
		w.Skip("it needs python3")
	}
	w.write(w.path(".gitignore"), ".venv\n__pycache__\n")
	w.write(w.path("src/shop.py"), "PRICE = 1\n")
	w.commit()
	venv := w.path(".venv")
	w.ok(exec.Command(python, "-m", "venv", "--without-pip", venv).Run())
	w.write(filepath.Join(must(filepath.Glob(venv + "/lib/*/site-packages"))(w)[0], "__editable__.shop-1.pth"), w.path("src")+"\n")
	w.export("VIRTUAL_ENV="+venv, "PATH="+venv+"/bin:"+w.env.Get("PATH"), "SHOP_PRICES="+w.path("prices.txt"))

	folder := w.launchInWorktree("all", `python -c 'import shop; assert shop.PRICE == 1'`)
	w.next().reply(w.Bash(`echo 'PRICE = 22' >src/shop.py; python -c 'import shop; print("PRICE-is", shop.PRICE)'; echo "at $SHOP_PRICES"`))
	w.next().has("PRICE-is 22", "at "+folder+"/prices.txt").say("Finished too soon.")
	w.next().has("did not pass", "AssertionError").reply(w.Bash(`echo 'PRICE = 1 # again' >src/shop.py`))
	gate := w.next().finish().SeenWork().Gate
	if !gate.Passed || !strings.Contains(gate.Unmoved, "VIRTUAL_ENV (.venv)") || !w.noticed("(.venv); worktree.copy") && !w.noticed("(.venv/bin); worktree.copy") {
		w.Errorf("the gate is %+v, and the launch must name the same", gate)
	}
}

// commitsOnOwnBranch is launched as from a post-commit hook, by a user whose editor stays open.
func commitsOnOwnBranch(w *world) {
	w.commit()
	w.git(w.dir, "config", "user.name", "Tester")
	w.git(w.dir, "config", "user.email", "tester@example.com")
	const waits = "sleep 600; :"
	w.git(w.dir, "config", "sequence.editor", waits)
	w.export("GIT_DIR="+w.path(".git"), "GIT_INDEX_FILE="+w.path(".git/index"), "GIT_AUTHOR_NAME=Another", "EDITOR="+waits, "GIT_EDITOR="+waits)
	folder := w.launchInWorktree("all", `test -z "$GIT_DIR$GIT_INDEX_FILE" && git commit --amend`)
	w.next().reply(w.Bash("echo three >>prices.txt && git commit -qam second && git commit -q --amend && git rebase -qi HEAD~1 && echo COMMIT-$((1+1))"))
	w.next().has("COMMIT-2").finish()
	if users, agents := w.git(w.dir, "log", "--format=%s"), w.git(folder, "log", "-1", "--format=%s by %an"); users != "first" || agents != "second by Tester" {
		w.Errorf("the user's branch has %q, and the run's %q", users, agents)
	}
	if status := w.git(w.dir, "status", "--porcelain"); status != "" {
		w.Errorf("the checkout has changed: %s", status)
	}
}

func asksAboutCheckout(w *world) {
	w.commit()
	for _, permissions := range []string{"all", ""} {
		folder := w.launchInWorktree(permissions)
		w.next().has("your own copy of the user's checkout at " + w.dir).reply(w.Write(w.path("stray"), "text"))
		w.answer(w.request(artifacts.Approval, "stray"), "deny")
		c := w.next()
		// Without a rule, these two ask about every write by themselves.
		if permissions == "all" || w.driver != drivers.Claude && w.driver != drivers.Codex {
			c.reply(w.Write(filepath.Join(folder, "own"), "text"))
			c = w.next()
		}
		c.finish()
		w.made(map[string]bool{"stray": false})
	}
}
