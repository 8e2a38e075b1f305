package demo

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
)

//go:embed shop
var shopFiles embed.FS

// The scripted models.
const (
	largeModel = "scripted/large"
	smallModel = "scripted/small"
)

const settingsFormat = `driver: builtin
providers:
  scripted:
    api: openai-chat
    base_url: %s
    models:
      large: {context: 200000, price: {input: 3, output: 15, cache_read: 0.3}}
      small: {context: 128000, price: {input: 1, output: 5, cache_read: 0.1}}
models:
  default: scripted/large
permissions:
  "*": allow
  bash: {"git push*": ask}
`

// scratchFleet is a fleet in a scratch folder, with all that it needs inside.
type scratchFleet struct {
	root, shop string
	env        config.Env
	model      *scripted.Server
	fleet      *runtime.Fleet
}

func openScratchFleet(ctx context.Context, userEnv config.Env, t tempo) (*scratchFleet, error) {
	root, err := os.MkdirTemp(userEnv.Get("TMPDIR"), "muster-demo-")
	if err != nil {
		return nil, fmt.Errorf("making the demo's folder: %w; set TMPDIR to a folder that you can write to", err)
	}
	s := &scratchFleet{root: root}
	if err := s.build(ctx, userEnv, t); err != nil {
		return nil, errors.Join(err, s.close(ctx))
	}
	return s, nil
}

func (s *scratchFleet) build(ctx context.Context, userEnv config.Env, t tempo) error {
	root, err := filepath.Abs(s.root)
	if err != nil {
		return err
	}
	s.shop = filepath.Join(root, "shop")
	home, bin, tmp := filepath.Join(root, "home"), filepath.Join(root, "bin"), filepath.Join(root, "tmp")
	for _, dir := range []string{home, bin, tmp} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
	}
	// Nothing is taken over from the user: no key, proxy, git setting or agent CLI.
	s.env = config.Env{
		"HOME=" + home, "MUSTER_HOME=" + home, "PATH=" + bin, "TMPDIR=" + tmp,
		"GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=muster demo", "GIT_AUTHOR_EMAIL=demo@example.invalid",
		"GIT_COMMITTER_NAME=muster demo", "GIT_COMMITTER_EMAIL=demo@example.invalid",
		"SHOP_PAUSE=" + strconv.Itoa(t.checkSeconds),
	}
	if err := linkPrograms(userEnv, bin); err != nil {
		return err
	}
	if err := s.makeShop(ctx, filepath.Join(bin, "git")); err != nil {
		return fmt.Errorf("making the demo's repository: %w", err)
	}
	if s.model, err = scripted.Start((&demoModel{tempo: t}).reply); err != nil {
		return fmt.Errorf("starting the scripted model: %w", err)
	}
	settings := fmt.Sprintf(settingsFormat, s.model.BaseURL(config.OpenAIChat))
	if err := os.WriteFile(filepath.Join(home, "config.yaml"), []byte(settings), 0o600); err != nil {
		return err
	}
	s.fleet, err = runtime.Open(s.env)
	return err
}

// linkPrograms fills the only folder on the demo's PATH.
func linkPrograms(userEnv config.Env, bin string) error {
	for _, name := range []string{"git", "sh", "sleep", "bash"} {
		path, err := userEnv.LookPath(name)
		if err != nil && name == "bash" {
			continue // The bash tool makes do with sh.
		}
		if err != nil {
			return fmt.Errorf("the demo needs %s, which is not on PATH; install it and try again", name)
		}
		if err := os.Symlink(path, filepath.Join(bin, name)); err != nil {
			return err
		}
	}
	return nil
}

// makeShop writes the repository, with a little history and a remote beside it to push to.
func (s *scratchFleet) makeShop(ctx context.Context, git string) error {
	files, err := fs.Sub(shopFiles, "shop")
	if err != nil {
		return err
	}
	if err := os.CopyFS(s.shop, files); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"init", "--quiet", "--template=", "--initial-branch=main"},
		{"add", "README.md", "CHANGELOG.md", "data", "lib/price.sh", "lib/cart.sh", "test/run.sh", "test/price_test.sh"},
		{"commit", "--quiet", "--message=Sell tea"},
		{"tag", "v1.3.0"},
		{"add", "lib/discount.sh", "test/discount_test.sh"},
		{"commit", "--quiet", "--message=Add discounts"},
		{"add", "."},
		{"commit", "--quiet", "--message=Take orders and refunds from signed-in customers"},
		{"init", "--quiet", "--template=", "--bare", "../origin.git"},
		{"remote", "add", "origin", "../origin.git"},
	} {
		cmd := exec.CommandContext(ctx, git, args...)
		cmd.Dir, cmd.Env = s.shop, s.env
		if output, err := cmd.CombinedOutput(); err != nil {
			return errors.Join(ctx.Err(), fmt.Errorf("git %s: %w: %s", args[0], err, output))
		}
	}
	return nil
}

// close stops the runs and removes the folder, even if ctx has ended.
func (s *scratchFleet) close(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	var stopErr error
	if s.fleet != nil {
		s.emptyQueue()
		_, stopErr = s.fleet.StopAll(ctx)
	}
	if s.model != nil {
		s.model.Close()
	}
	// A runner that has just come to rest may still write its last file.
	for {
		err := os.RemoveAll(s.root)
		if err == nil {
			return stopErr
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return errors.Join(stopErr, fmt.Errorf("removing the demo's folder: %w; remove %s by hand", err, s.root))
		}
	}
}
