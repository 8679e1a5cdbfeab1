package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
)

func open(t *testing.T, path string) *Store {
	t.Helper()
	s, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func ids(t *testing.T) func([]Session, error) string {
	return func(sessions []Session, err error) string {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		var names []string
		for _, session := range sessions {
			names = append(names, session.ID)
		}
		return strings.Join(names, " ")
	}
}

func TestFindingSessions(t *testing.T) {
	// The folder's name has what a URL would take for syntax.
	dir := filepath.Join(t.TempDir(), "a b?c#d%20")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	s := open(t, filepath.Join(dir, "berth.db"))
	for _, session := range []Session{{ID: "calm-owl-2", Repo: "a"}, {ID: "bold-elk", Repo: "b"}, {ID: "calm-owl", Repo: "a"}} {
		if err := s.Create(&session); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range [][2]string{
		{ids(t)(s.WithPrefix("calm", 9)), "calm-owl calm-owl-2"},
		{ids(t)(s.WithPrefix("%", 9)), ""},
		{ids(t)(s.Newest("a", -1)), "calm-owl calm-owl-2"},
		{ids(t)(s.Newest("", 2)), "calm-owl bold-elk"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
	if info, err := os.Stat(s.path); err != nil || info.Mode() != 0o600 || info.Size() == 0 {
		t.Errorf("the file is %v, %v", info, err)
	}
}

func TestManyWritersOnANewFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "berth.db")
	var writers errgroup.Group
	for i := range 8 {
		writers.Go(func() error {
			s, err := Open(path)
			if err != nil {
				return err
			}
			session := Session{ID: fmt.Sprint(i)}
			err = s.Create(&session)
			for n := range 3 {
				session.Turns++
				number := fmt.Append(nil, n)
				err = errors.Join(err, s.Save(&session, Event{Type: "said", JSON: number, Message: number}, Event{Type: "other", JSON: []byte("9")}))
			}
			return errors.Join(err, s.Sync(), s.Close())
		})
	}
	if err := writers.Wait(); err != nil {
		t.Fatal(err)
	}
	s := open(t, path)
	sessions, err := s.Newest("", -1)
	if err = errors.Join(err, s.Check()); err != nil || len(sessions) != 8 {
		t.Fatalf("%d sessions, %v", len(sessions), err)
	}
	for _, session := range sessions {
		var messages []int
		err1 := s.Conversation(&session, "", "reset", func(text []byte, _ bool) error { return decodeOnto(&messages, text) })
		first, position, err2 := Events[int](s, &session, "", 0, 2)
		rest, _, err3 := Events[int](s, &session, "said", position, -1)
		got := slices.Concat([]int{session.Turns}, messages, first, rest)
		if err := errors.Join(err1, err2, err3); err != nil || !slices.Equal(got, []int{3, 0, 1, 2, 0, 9, 1, 2}) {
			t.Errorf("session %s: %v, %v", session.ID, got, err)
		}
	}
}

func TestAnEventCanReplaceTheConversation(t *testing.T) {
	s, session := open(t, filepath.Join(t.TempDir(), "berth.db")), &Session{ID: "calm-owl"}
	event := func(kind string, message []byte) Event {
		return Event{Type: kind, JSON: []byte("{}"), Message: message}
	}
	var got []string
	err := errors.Join(s.Create(session),
		s.Save(session, event("said", []byte("1")), event("whole", nil), event("whole", []byte("2")), event("said", []byte("3"))),
		s.Conversation(session, "whole", "reset", func(text []byte, replaces bool) error {
			got = append(got, fmt.Sprint(string(text), " ", replaces))
			return nil
		}))
	if err != nil || !slices.Equal(got, []string{"1 false", "2 true", "3 false"}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAFileThatCannotBeUsedIsLeftAlone(t *testing.T) {
	newer, damaged := filepath.Join(t.TempDir(), "newer.db"), filepath.Join(t.TempDir(), "damaged.db")
	s := open(t, newer)
	_, err := s.db.Exec(fmt.Sprint("PRAGMA user_version = ", len(migrations)+1))
	if err := errors.Join(err, s.Close(), os.WriteFile(damaged, []byte(strings.Repeat("not a database ", 100)), 0o600)); err != nil {
		t.Fatal(err)
	}
	for path, cure := range map[string]string{newer: "upgrade Berth", damaged: "move it away"} {
		before, _ := os.ReadFile(path)
		_, err := Open(path)
		after, _ := os.ReadFile(path)
		if err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), cure) || !slices.Equal(before, after) {
			t.Errorf("%s: %v; unchanged: %v", path, err, slices.Equal(before, after))
		}
	}
}
