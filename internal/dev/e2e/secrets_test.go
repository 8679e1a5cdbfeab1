package e2e

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

// fakeToken has the format of GitHub's. It is made at run time, so that no scanner takes this source for a leak.
func fakeToken() string { return "ghp_" + (rand.Text() + "a1b2c3d4e5")[:36] }

// kept returns all that Berth has stored or logged.
func (w *world) kept() (all string) {
	w.Helper()
	paths, _ := filepath.Glob(w.berthHome + "/berth.db*")
	for _, path := range append(paths, w.berthHome+"/logs/agent.log") {
		content, err := os.ReadFile(path)
		expect.NoError(w, err)
		all += string(content)
	}
	return all
}

// lastRead returns the file that the model has read last, without the numbers of its lines.
func lastRead(r scripted.Request) (text string) {
	for _, message := range r.Messages {
		if message.Role == "tool" && strings.HasPrefix(message.Text, "1|") {
			text = ""
			for line := range strings.Lines(message.Text) {
				_, line, _ = strings.Cut(line, "|")
				text += line
			}
		}
	}
	return text
}

func TestCommandsGetACleanEnvironment(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	key, inShell, inFile, passed := rand.Text(), rand.Text(), rand.Text(), rand.Text()
	w.write(w.berthHome+"/.env", "SERVICE_TOKEN="+inFile+"\n")
	w.env = append(w.env, "OPENAI_API_KEY="+key, "ANY_NAME="+inShell, "NPM_TOKEN="+passed, "BERTH_TERMINAL_ENV_PASSTHROUGH=NPM_TOKEN")

	// The user's own command shows what is really there.
	own := w.berth("exec", "env").want(0).stdout
	expect.Contains(t, own, "NPM_TOKEN="+passed)
	expect.Lacks(t, own, key, inShell, inFile, "BERTH_TERMINAL")
	expect.Lacks(t, w.kept(), passed)
}

func TestNoKnownValueIsSentOrKept(t *testing.T) {
	t.Parallel()
	inBerth, inHermes, unused, apiKey, passed, token := rand.Text(), rand.Text(), rand.Text(), rand.Text(), rand.Text(), fakeToken()
	all := []string{inBerth, inHermes, unused, apiKey, passed, token}
	w := newWorld(t, "leaked.txt", "docker ollama true\n"+strings.Join(all, "\n")+"\n", "AGENTS.md", "Deploy with "+inBerth)
	w.write(w.berthHome+"/.env", "SERVICE_TOKEN="+inBerth+"\nLM_API_KEY=ollama\nENGINE=docker\nDEBUG=true\n",
		w.home+"/.hermes/.env", "BOT_PASSWORD="+inHermes+"\n", w.home+"/.hermes/config.yaml", "stt: {api_key: "+unused+"}\n")
	w.env = append(w.env, "BERTH_MODEL_API_KEY="+apiKey, "NPM_TOKEN="+passed, "BERTH_TERMINAL_ENV_PASSTHROUGH=NPM_TOKEN")
	model := w.serve(scripted.Steps(
		terminal(`cat leaked.txt; echo "length ${#NPM_TOKEN}"; grep --color=always A leaked.txt; touch "made-$$"`),
		scripted.Use("read_file", args{"path": "leaked.txt"}),
		scripted.Use("search_files", args{"pattern": "."}),
		scripted.Use("patch", args{"path": "leaked.txt", "old_string": "\n", "new_string": " "}),
		scripted.Use("terminal", args{"command": "echo $NPM_TOKEN", "background": true}),
		scripted.Use("process", args{"action": "wait", "session_id": "proc_1"}),
		scripted.Say("I guess "+inHermes),
	))
	run := w.berth("run", "--events", "use "+apiKey+" and "+token).want(0)
	results := toolResults(model)
	expect.Contains(t, results[0], "docker ollama true\n[redacted:SERVICE_TOKEN:", "[redacted:stt.api_key:", "[redacted:github-token:", "length 26")
	expect.Contains(t, results[5], "[redacted:NPM_TOKEN:")

	seen := run.stdout + run.stderr + w.berth("show", "last", "--json").want(0).stdout + w.berth("log", "last").want(0).stdout + w.git("log", "--all", "--format=%B")
	for _, request := range model.Requests() {
		seen += string(request.Body)
	}
	w.serve(scripted.Steps(scripted.Reply{Status: 401, Text: "wrong key " + apiKey}))
	failed := w.berth("run", "--json", "again").want(1)
	expect.Contains(t, failed.stderr, "wrong key")
	expect.Lacks(t, seen+failed.stdout+failed.stderr+w.kept(), all...)
}

func TestAFileKeepsItsSecretsThroughEdits(t *testing.T) {
	t.Parallel()
	known, token, fixture := rand.Text(), fakeToken(), fakeToken()
	content := "key = " + known + "\ntoken = " + token + "\nport = 1\n"
	w := newWorld(t, "app.conf", content)
	w.write(w.berthHome+"/.env", "SERVICE_KEY="+known+"\n")
	model := w.serve(func(r scripted.Request) scripted.Reply {
		seen := lastRead(r)
		return scripted.Steps(
			scripted.Use("read_file", args{"path": "app.conf"}),
			scripted.Use("patch", args{"path": "app.conf", "old_string": seen, "new_string": seen + "patched\n"}),
			scripted.Use("write_file", args{"path": "copy.conf", "content": seen}),
			terminal("cat > app.conf <<'EOF'\n"+seen+"EOF"),
			scripted.Use("write_file", args{"path": "fixture", "content": fixture}),
			scripted.Say("done"),
			// In another process, with what it has read in the first.
			scripted.Use("write_file", args{"path": "app.conf", "content": "written\n" + seen}),
			scripted.Say("done"),
		)(r)
	})
	s := w.berth("run", "--json", "edit it").want(0).info()
	expect.Equal(t, "the changes", s.changes(), "modified app.conf, added fixture")
	expect.Equal(t, "patched", w.onBranch(s, "app.conf"), content+"patched")
	expect.Equal(t, "the model's own key", w.onBranch(s, "fixture"), fixture)
	expect.Contains(t, toolResults(model)[2], "this file does not hold")
	expect.Contains(t, toolResults(model)[3], "use patch")

	w.berth("run", "-r", s.Session, "go on").want(0)
	expect.Equal(t, "written", w.onBranch(s, "app.conf")+"\n", "written\n"+content)
	expect.Lacks(t, w.kept(), known, token, fixture)
}

func TestSignedThinkingSurvivesMaskingAndAResume(t *testing.T) {
	t.Parallel()
	w, invented := newWorld(t, "a", ""), fakeToken()
	first := scripted.Use("write_file", args{"path": "fixture", "content": invented})
	first.Text, first.Reasoning = "I write "+invented, "a fixture could be "+invented
	model := w.serve(scripted.Steps(first, scripted.Say("done")))
	w.env = append(w.env, "BERTH_MODEL_API_MODE=anthropic_messages")
	w.berth("run", "write one").want(0)
	w.berth("run", "-r", "last", "go on").want(0)

	requests := model.Requests()
	replayed := requests[len(requests)-1].Messages[1]
	expect.Equal(t, "the thinking", replayed.Reasoning, first.Reasoning)
	expect.Contains(t, replayed.Text, "I write [redacted:github-token:")
}

func TestASecretInTheSetupIsRunAndNotStored(t *testing.T) {
	t.Parallel()
	w, token := newWorld(t, ".gitignore", "token\n"), fakeToken()
	setup := "echo " + token + " > token"
	expect.Equal(t, "what the setup wrote", w.berth("exec", "--setup", setup, "cat token").want(0).stdout, token+"\n")
	expect.Contains(t, w.berth("exec", "-c", "true").want(2).stderr, "held a secret", "--setup")
	w.exec("true", "-c", "--setup", setup)
	expect.Lacks(t, w.kept(), token)
}

func TestAFlagOutlastsItsVariable(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	plain := w.env
	w.env = append(w.env, "BERTH_TERMINAL_ENV_PASSTHROUGH=NPM_TOKEN", "NPM_TOKEN="+rand.Text())
	w.exec("echo $NPM_TOKEN > leak")
	w.env = plain
	w.exec("echo more > b", "-c")
	expect.Contains(t, w.berth("merge", "last").want(0).stdout, "review leak: adds a secret (NPM_TOKEN)")
}
