// Package runenv makes the environment of what runs for a run: its agent, its gates and its set-up. The
// launcher's own was made for a person at a terminal, in the checkout.
package runenv

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/config"
)

// Unattended returns env for programs that nobody watches, and that belong to no git command under way.
func Unattended(env config.Env) config.Env { return withoutPrompts(withoutGitCommand(env)) }

// withoutGitCommand drops what git sets for its hooks, its aliases and rebase --exec. With those, git acts
// on the launcher's repository and index in any folder. The user's own choices, such as GIT_SSH_COMMAND, stay.
func withoutGitCommand(env config.Env) config.Env {
	names := []string{
		"GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_NAMESPACE",
		"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_GRAFT_FILE", "GIT_SHALLOW_FILE",
		"GIT_NO_REPLACE_OBJECTS", "GIT_REPLACE_REF_BASE", "GIT_CONFIG", "GIT_CONFIG_PARAMETERS", "GIT_REFLOG_ACTION",
		"GIT_CHERRY_PICK_HELP", "GIT_LITERAL_PATHSPECS",
	}
	if env.Get("GIT_INDEX_FILE") != "" {
		// A commit's hook gets that commit's author. Whoever names an author themselves names a committer too.
		names = append(names, "GIT_EXEC_PATH", "GIT_AUTHOR_DATE")
		if env.Get("GIT_COMMITTER_NAME") == "" {
			names = append(names, "GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL")
		}
	}
	return slices.DeleteFunc(env.Without(names...), func(entry string) bool {
		return strings.HasPrefix(entry, "GITHEAD_") || strings.HasPrefix(entry, "GIT_PUSH_OPTION_")
	})
}

// withoutPrompts has each editor leave its file as it is, each pager print, and each question for a password fail.
func withoutPrompts(env config.Env) config.Env {
	env = env.Without("GPG_TTY", "SUDO_ASKPASS")
	// These two may be scripts that print a token. They stay, unless they are likely to open a window.
	if env.Get("VSCODE_GIT_ASKPASS_MAIN") != "" || opensWindow(env.Get("GIT_ASKPASS")) {
		env = env.Without("GIT_ASKPASS")
	}
	if env.Get("SSH_ASKPASS_REQUIRE") != "force" || opensWindow(env.Get("SSH_ASKPASS")) {
		env = env.Without("SSH_ASKPASS").With("SSH_ASKPASS_REQUIRE", "never")
	}
	// A tool's own variable wins over its settings, which EDITOR and PAGER do not.
	for _, name := range []string{"EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "GH_EDITOR", "HGEDITOR", "SVN_EDITOR", "JJ_EDITOR", "KUBE_EDITOR"} {
		env = env.With(name, "true")
	}
	for _, name := range []string{"PAGER", "GIT_PAGER", "GH_PAGER", "MANPAGER"} {
		env = env.With(name, "cat")
	}
	return env.With("GIT_TERMINAL_PROMPT", "0").With("GCM_INTERACTIVE", "never").With("GH_PROMPT_DISABLED", "1")
}

// opensWindow reports whether a program that is asked for a password is one that desktops and editors come with.
func opensWindow(askpass string) bool {
	name := filepath.Base(askpass)
	known := []string{"ksshaskpass", "ssh-askpass", "git-gui--askpass", "intellij-git-askpass", "intellij-ssh-askpass"}
	return slices.ContainsFunc(known, func(part string) bool { return strings.Contains(name, part) })
}
