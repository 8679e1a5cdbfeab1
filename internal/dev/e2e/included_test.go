package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

const includedSecret = "tr0ub4dor-and-3"

func includingWorld(t *testing.T) *world {
	w := newWorld(t, ".gitignore", ".env*\n*.p12\nnode_modules/\n", ".worktreeinclude", "*\n")
	w.write(".env", "DEBUG=true\nPORT=3000\nHOST=localhost\nDB_PASSWORD="+includedSecret+"\n")
	return w
}

func TestIncludedFilesAreNamedMaskedAndFlagged(t *testing.T) {
	t.Parallel()
	w := includingWorld(t)
	wide := "\xff\xfe" + strings.Join(strings.Split("API_TOKEN=w1de-s3cret-value\r\n", ""), "\x00") + "\x00"
	w.write(".env.windows", wide, "signing.p12", "\x00\x01 no text at all")
	for i := range 50 {
		w.write(fmt.Sprintf("node_modules/%d/index.js", i), "module.exports = 1\n")
	}
	model := w.serve(calling(
		terminal("cat .env; cp .env env.example; cp signing.p12 key.bin; cp node_modules/1/index.js one.js; echo localhost:3000 true > harmless"),
		terminal("cat .env.windows; tail -1 .env > line"), scripted.Use("read_file", args{"path": ".env.windows"}),
	))
	run := w.berth("run", "--json", "the password is "+includedSecret).want(0)
	expect.Contains(t, run.stderr, ".worktreeinclude says: .env, .env.windows, signing.p12, node_modules/ (50 files)")
	told := toolResults(model)
	expect.Contains(t, told[0], "DEBUG=true\nPORT=3000\nHOST=localhost\nDB_PASSWORD=[redacted:DB_PASSWORD:")
	expect.Contains(t, told[1], "[redacted:API_TOKEN:")
	expect.Lacks(t, fmt.Sprint(model.Requests())+w.kept()+run.stdout+w.git("log", "--all", "--format=%B"), includedSecret, "w1de-s3cret")
	expect.Equal(t, "flags", run.reviewFlags(),
		"env.example: adds a secret (DB_PASSWORD)\nkey.bin: adds a secret (a copy of signing.p12)\nline: adds a secret (DB_PASSWORD)\n")
}

func TestSecretsInScriptsAndWeakPasswordsAreMaskedAndFlagged(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ".gitignore", ".env\ndeploy.sh\n", ".worktreeinclude", "*\n")
	w.write(".env", "PASSWORD=letmein\nADMIN_PASSWORD=123456\n", "deploy.sh", "export DEPLOY_TOKEN="+includedSecret+"\n")
	model := w.serve(calling(terminal("cat .env deploy.sh; head -1 .env > line; (cat deploy.sh; echo more) > edited"), terminal("echo 0123456789 | tee digits")))
	run := w.berth("run", "--json", "the task").want(0)
	expect.Lacks(t, toolResults(model)[0], "letmein", "123456", includedSecret)
	expect.Contains(t, toolResults(model)[1], "0123456789")
	expect.Equal(t, "flags", run.reviewFlags(), "edited: adds a secret (DEPLOY_TOKEN)\nline: adds a secret (PASSWORD)\n")
}

func TestANestedRepositoryIsNotNamedAsIncluded(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ".gitignore", ".env\ntool/\n", ".worktreeinclude", "*\n")
	w.write(".env", "DEBUG=true\n", "tool/file", "1\n")
	w.git("init", "-q", "tool")
	w.serve(calling(terminal("true")))
	expect.Contains(t, w.berth("run", "the task").want(0).stderr, ".worktreeinclude says: .env\n")
}

func TestIncludedSecretsOutlastTheirFile(t *testing.T) {
	t.Parallel()
	w := includingWorld(t)
	id := w.exec("cp .env kept").Session
	expect.NoError(t, os.Remove(w.path(".env")))

	model := w.serve(calling(terminal("cat kept; sed s/DB_/OLD_/ kept > once; git add once; git commit -qm Add; git rm -q once; git commit -qm Remove")))
	w.berth("run", "-r", id, "the task").want(0)
	expect.Contains(t, toolResults(model)[0], "DB_PASSWORD=[redacted:")
	w.write(w.berthHome+"/worktrees/"+id+"/by-hand", includedSecret)
	merge := w.berth("merge", id).want(0)
	expect.Contains(t, merge.stdout+merge.stderr, "kept: adds a secret", "by-hand: adds a secret", "once: has a secret (DB_PASSWORD) in commit")
	expect.Lacks(t, w.kept(), includedSecret)
}

func TestChildrenMaskIncludedSecrets(t *testing.T) {
	t.Parallel()
	w := includingWorld(t)
	model := w.serveCast(cast{"top": calling(delegating("below")), "below": calling(terminal("cat .env; cp .env copy"))})
	for _, command := range [][]string{{"run", "top"}, {"pipeline", w.pipelineFile("steps: [{id: a, task: below}]")}} {
		run := w.berth(append(command, "--json")...).want(0)
		expect.Contains(t, toldIn(lastOf(model, "below"))[0], "DB_PASSWORD=[redacted:")
		expect.Equal(t, "flags", run.reviewFlags(), "copy: adds a secret (DB_PASSWORD)\n")
		expect.Equal(t, "notices", strings.Count(run.stderr, ".worktreeinclude says"), 1)
	}
	expect.Lacks(t, fmt.Sprint(model.Requests())+w.kept(), includedSecret)
}

func TestAHomeInTheCheckoutIsNotIncluded(t *testing.T) {
	t.Parallel()
	w := includingWorld(t)
	w.write("hermes/.env", "OPENAI_API_KEY="+includedSecret+"\n")
	w.env = append(w.env, "HERMES_HOME="+w.dir+"/hermes")
	expect.Equal(t, "the sandbox's files", w.exec("find . -name .env").Output, "./.env\n")
}
