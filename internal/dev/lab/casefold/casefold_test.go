package casefold_test

import (
	"os/exec"
	"testing"

	"github.com/berth/berth/internal/dev/lab/casefold"
)

func TestNamesKeepTheirSpellingAndAreFoundInAny(t *testing.T) {
	dir := t.TempDir()
	casefold.Mount(t, dir)
	script := exec.Command("sh", "-ec", `
		mkdir Dir; echo 1 >dir/File; echo 2 >>DIR/FILE; ls . Dir; cat dir/file
		mv dir/file dir/t; mv dir/t dir/fILE; perl -e 'rename "Dir", "DIR" or die'; ls . dir
		echo 3 >caf`+"\u00e9; cat CAFE\u0301; test caf\u00e9 -ef cafe\u0301"+`
		git init -q repo; git -C repo config core.ignoreCase`)
	script.Dir = dir
	got, err := script.CombinedOutput()
	const want = ".:\nDir\n\nDir:\nFile\n1\n2\n" + ".:\nDIR\n\ndir:\nfILE\n" + "3\n" + "true\n"
	if err != nil || string(got) != want {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}
