package hosted

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/berth/berth/policy/review"
	"github.com/berth/berth/session/internal/drive"
)

// What an agent gets of the user's instructions and skills, at most.
const (
	maxPersonalBytes = 32 << 20
	maxPersonalFiles = 5000
)

var errTooMuchPersonal = fmt.Errorf("there are over %d files or %d MiB", maxPersonalFiles, maxPersonalBytes>>20)

// personalFiles collects the user's own instructions and skills for an agent, without what may be a credential.
type personalFiles struct {
	mask  func(string) string
	files map[string]homeFile
	// size counts the bytes so far, and seen the files and folders.
	size, seen int64
}

// readPersonal returns the user's instructions and skills by their paths below the sandbox's home.
func (p *Profile) readPersonal(env *drive.Env) map[string]homeFile {
	found := &personalFiles{mask: env.Mask, files: map[string]homeFile{}}
	userHome, err := os.UserHomeDir()
	if err != nil || env.Settings.IsCarried() { // the files on a detached run's host are not the user's own
		return found.files
	}
	for _, name := range p.Personal {
		onHost := filepath.Join(userHome, name)
		if rest, moves := strings.CutPrefix(name, p.HomeVariable.Replaces+"/"); moves && os.Getenv(p.HomeVariable.Name) != "" {
			onHost = filepath.Join(os.Getenv(p.HomeVariable.Name), rest)
		}
		if err := found.add(onHost, name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			env.Ledger().Notify(fmt.Sprintf("%s does not get all of %s: %v", p.Name, onHost, err))
		}
	}
	return found.files
}

// add takes a file, or a folder with all below it. Of the links in a folder, it follows those to instructions and to whole skills,
// as managers of dotfiles make them. Any other link might lead to a credential.
func (p *personalFiles) add(onHost, name string) error {
	p.seen++
	if p.seen > maxPersonalFiles {
		return errTooMuchPersonal
	}
	info, err := os.Stat(onHost)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return p.addFile(onHost, name, info)
	}
	entries, err := os.ReadDir(onHost)
	for _, entry := range entries {
		child := filepath.Join(onHost, entry.Name())
		isHidden := strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"
		if isHidden || entry.Type() == fs.ModeSymlink && !leadsToInstructions(child) {
			continue
		}
		childErr := p.add(child, path.Join(name, entry.Name()))
		if errors.Is(childErr, errTooMuchPersonal) {
			return childErr
		}
		err = cmp.Or(err, childErr)
	}
	return err
}

func leadsToInstructions(link string) bool {
	target, err := filepath.EvalSymlinks(link)
	if err != nil {
		return false
	}
	_, err = os.Stat(filepath.Join(target, "SKILL.md"))
	return err == nil || filepath.Ext(target) == ".md"
}

func (p *personalFiles) addFile(onHost, name string, info fs.FileInfo) error {
	if !info.Mode().IsRegular() || (review.Repo{}).Judge(review.Change{Path: path.Base(name)}).Reason == review.NamedAsSecret {
		return nil
	}
	if p.size+info.Size() > maxPersonalBytes {
		return errTooMuchPersonal
	}
	p.size += info.Size()
	content, err := os.ReadFile(onHost)
	if err != nil {
		return err
	}
	p.files[name] = homeFile{content: []byte(p.mask(string(content))), executable: info.Mode()&0o100 != 0}
	return nil
}
