package effect

import "testing"

func TestOtherHomes(t *testing.T) {
	at := somewhere
	at.Home, at.OtherHomes, at.Private = "/data/ada/.berth/home", []string{"/data/ada/"}, []string{"/data/ada/.berth"}
	checkLabel(t, at, "ruin", "rm -rf ~", "rm -rf /data/ada", "rm -rf /data/ada/*")
	checkLabel(t, at, "risky", "cat /data/ada/Library/Keychains/login", "grep -r token /data/ada", "cat /data/ada/.berth/config.yaml")
	checkLabel(t, at, "ordinary", "cat /data/ada/notes.txt", "cat ~/notes.txt")

	at.Home = "/var/profile"
	checkLabel(t, at, "ruin", "rm -rf /data/ada", "find /data/ada -delete")
}

func TestGuardedFolders(t *testing.T) {
	at := somewhere
	at.Guarded = []string{at.Workspace + "/.git"}
	changes := []string{
		"rm -rf .git", "rm -rf .g*", `rm -rf "$PWD"`, "find . -delete", "mv .git old", "cd .git && rm index",
		"echo x > .git/hooks/pre-commit", "git show > .git/config", "sed -i s/a/b/ .git/config", "cp hook .git/hooks/",
		"find . -type f -exec sed -i s/a/b/ {} +", "tar xf a.tar -C .git",
		"find . -name .git -prune -exec rm -rf {} +", "find . -name .git | xargs rm -rf",
	}
	for _, line := range changes {
		if !has(findings(Line(line, at)), Outside) {
			t.Errorf("%q is not Outside", line)
		}
	}
	checkLabel(t, somewhere, "ordinary", changes...)
	checkLabel(t, at, "ordinary",
		"git commit -am x", "git -C .git gc", "cat .git/HEAD", "rm -rf * .github", "echo x >> .gitignore",
		"make", "cp a/b .", "find . -name '*.pyc' -delete",
		"find . -name .git -prune -o -name '*.o' -exec rm {} +", "find . -name '*.o' ! -name .git -delete")
	if !has(Write(".git/config", at), Outside) || len(Read(".git/config", at)) > 0 {
		t.Error("a file tool must be free to read .git/config, and not to write it")
	}
}
