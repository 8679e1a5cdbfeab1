package e2e

import (
	"bytes"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	_ "modernc.org/sqlite" // the driver

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

// storedRoot is where the paths in a stored home begin.
const storedRoot = "/stored-by-berth"

// Each archive has a home and a repository as one version left them, and what
// that version printed of them. An archive never changes once it is released.
func TestWhatEarlierVersionsStoredOpensWhole(t *testing.T) {
	t.Parallel()
	archives, _ := filepath.Glob(absolute(t, "testdata/stored/*.tar.gz"))
	expect.Equal(t, "there is an archive", len(archives) > 0, true)
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			w := emptyWorld(t)
			w.start(w.command("tar", "-xzf", archive, "--no-same-owner", "-C", w.root)).wait().want(0)
			w.relocate(storedRoot, w.root)
			w.refileKnowledge()
			var printed map[string]any
			expect.NoError(t, json.Unmarshal([]byte(w.read("../printed.json")), &printed))
			for line, then := range printed {
				if now := w.printed(line); !stillHolds(then, now) {
					t.Errorf("berth %s printed\n%v\nand now prints\n%v", line, then, now)
				}
			}
			w.goOnWithStoredSessions()
		})
	}
}

// refileKnowledge renames the folder of the repository's own memories, whose name has a hash of the repository's path and the user's id.
func (w *world) refileKnowledge() {
	folders, _ := filepath.Glob(w.berthHome + "/repositories/repo-*")
	for _, folder := range folders {
		name := fmt.Sprintf("repo-%.6x", sha256.Sum256(fmt.Append(nil, w.dir+"/.git", os.Getuid())))
		expect.NoError(w, os.Rename(folder, filepath.Join(filepath.Dir(folder), name)))
	}
}

func (w *world) goOnWithStoredSessions() {
	var sessions []info
	w.berth("ls", "--json").want(0).decode(&sessions)
	id := map[string]string{}
	for _, s := range sessions {
		id[s.Title] = s.Session
	}
	model := w.serve(inTurn(terminal("cat a b"), scripted.Say("done")))
	w.berth("run", "-r", id["finished"], "more").want(0)
	results := toolResults(model)
	expect.Contains(w, results[0], "said in the first turn")
	expect.Contains(w, results[len(results)-1], "2\n3\n")
	w.berth("undo", "--to", "1", id["finished"]).want(0)
	expect.Equal(w, "after the undo", w.show(id["finished"]).changes(), "modified a")

	model = w.serve(inTurn(scripted.Say("done")))
	w.berth("run", "-r", id["crashed"]).want(0)
	w.berth("run", "a new one").want(0)
	expect.Contains(w, lastRequest(model).System, "likes tea", "All about tea.")
	for _, title := range []string{"finished", "crashed", "parent"} {
		w.berth("merge", "--no-verify", id[title]).want(0) // the undo has made one fail its check
	}
	expect.Equal(w, "the files", w.sh("cat a saved delegated"), "2\nin time\nbelow")
	w.berth("prune").want(0)
	w.git("fsck", "--strict", "--no-dangling")
}

// printed returns the values that a command prints with --json.
func (w *world) printed(line string) (values []any) {
	w.Helper()
	for decoder := json.NewDecoder(strings.NewReader(w.berth(append(strings.Fields(line), "--json")...).want(0).stdout)); decoder.More(); {
		var value any
		expect.NoError(w, decoder.Decode(&value))
		values = append(values, value)
	}
	return values
}

// stillHolds compares JSON values. An object may have gained fields.
func stillHolds(then, now any) bool {
	switch then := then.(type) {
	case map[string]any:
		now, ok := now.(map[string]any)
		for key, value := range then {
			_, present := now[key]
			ok = ok && present && stillHolds(value, now[key])
		}
		return ok
	case []any:
		now, ok := now.([]any)
		ok = ok && len(now) == len(then)
		for i := 0; ok && i < len(then); i++ {
			ok = stillHolds(then[i], now[i])
		}
		return ok
	}
	return reflect.DeepEqual(then, now)
}

// relocate rewrites the paths in the world's text files, and in every text of its store.
func (w *world) relocate(from, to string) {
	expect.NoError(w, filepath.WalkDir(w.root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		if text := []byte(w.read(path)); bytes.Contains(text, []byte(from)) && !bytes.Contains(text, []byte{0}) {
			return os.WriteFile(path, bytes.ReplaceAll(text, []byte(from), []byte(to)), 0)
		}
		return nil
	}))
	db, err := sql.Open("sqlite", w.berthHome+"/berth.db")
	expect.NoError(w, err)
	defer db.Close()
	var updates string
	expect.NoError(w, db.QueryRow(`SELECT group_concat(format('UPDATE %w SET "%w" = replace("%w", %Q, %Q);', t.name, c.name, c.name, ?, ?), '')
		FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.type = 'TEXT'`, from, to).Scan(&updates))
	_, err = db.Exec(updates + "VACUUM")
	expect.NoError(w, err)
}

// The archive of this version is kept if TEST_KEEP_STORE names it, as in
//
//	TEST_KEEP_STORE=format-3 go test ./internal/dev/e2e -run TestThisVersionsStore
func TestThisVersionsStoreCanBeMoved(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.storeSessions()
	var sessions []info
	w.berth("ls", "--json").want(0).decode(&sessions)
	printed := map[string]any{}
	lines := []string{"config get agent.max_turns", "config get providers.lab.api_key"}
	for _, s := range sessions {
		lines = append(lines, "show "+s.Session, "log "+s.Session)
		if s.State == "finished" {
			lines = append(lines, "diff "+s.Session)
		}
	}
	for _, line := range append(lines, "ls") {
		printed[line] = w.printed(line)
	}
	text, err := json.MarshalIndent(printed, "", " ")
	expect.NoError(t, err)
	w.write("../printed.json", string(text))
	w.relocate(w.root, storedRoot)
	if name := os.Getenv("TEST_KEEP_STORE"); name != "" {
		w.sh(fmt.Sprintf("cd ..; tar -czf %q --exclude guests --exclude '*.sample' --owner 0 --group 0 --numeric-owner home repo printed.json", absolute(t, "testdata/stored/"+name+".tar.gz")))
	}
	w.relocate(storedRoot, w.root)
	w.goOnWithStoredSessions()
}

// storeSessions leaves one in each state, with settings, a memory and a skill.
func (w *world) storeSessions() {
	w.berth("config", "set", "agent.max_turns", "77").want(0)
	w.berth("config", "set", "providers.lab.api_key", "not-a-real-key").want(0)
	w.berth("config", "set", "terminal.network", "none").want(0)
	model := w.serveCast(cast{
		"merged":    calling(terminal("echo in > merged")),
		"discarded": calling(terminal("echo out > discarded")),
		"finished":  calling(terminal("echo 2 > a; git commit -qam Two; echo said in the first turn"), terminal("echo 3 > b"), remembering("user", "likes tea"), creatingSkill("tea")),
		"parent":    calling(delegating("child")),
		"child":     calling(terminal("echo below > delegated")),
		"crashed":   scripted.Steps(terminal("echo in time > saved"), terminal("true"), scripted.Reply{Stall: true}),
	})
	w.berth("run", "merged").want(0)
	w.berth("merge", "last").want(0)
	w.berth("run", "discarded").want(0)
	w.berth("discard", "last").want(0)
	w.berth("run", "finished", "--verify", "test -f b").want(0)
	w.berth("run", "parent").want(0)
	w.write("../pipeline.yaml", "steps:\n  - {id: one, run: echo 1 > piped}\n")
	w.berth("pipeline", "../pipeline.yaml").want(0)
	asked, run := len(model.Requests()), w.spawn("run", "crashed")
	w.until("its third request", func() bool { return len(model.Requests()) == asked+3 })
	run.kill()
	w.until("it to count as crashed", func() bool { return w.show("last").State == "crashed" })
}
