package worktree

// setupFile is the state that a setup has left a path in.
type setupFile struct {
	Path string
	Item storedItem
}

// storedItem is an item in a form that gob can store.
type storedItem struct {
	Mode uint32
	ID   string
}

func (i item) stored() storedItem { return storedItem{i.mode, i.id} }

// noteSetup remembers what a setup has made of the last checkpoint's files, so that it does not count as work.
// In place those are changes to the user's own folder, which diff must show.
func (w *Worktree) noteSetup(tree string) error {
	changes, err := w.objects.diff(w.last.tree, tree)
	if err != nil || len(changes) == 0 || w.options.InPlace {
		return err
	}
	if w.extras.BeforeSetup == nil {
		w.extras.BeforeSetup = map[setupFile]storedItem{}
	}
	for path, now := range changes {
		before, err := w.objects.lookup(w.last.tree, path)
		if err != nil {
			return err
		}
		before = w.withoutSetup(path, before.leaf())
		w.extras.BeforeSetup[setupFile{path, now.stored()}] = before.stored()
	}
	return w.extras.save(w.options.StateDir)
}

// fromSetup reports whether a path is as a setup has left it.
func (w *Worktree) fromSetup(path string, file item) bool {
	_, found := w.extras.BeforeSetup[setupFile{path, file.stored()}]
	return found
}

// withoutSetup returns what a path had before the setup, if it is still as the setup has left it.
func (w *Worktree) withoutSetup(path string, file item) item {
	if before, found := w.extras.BeforeSetup[setupFile{path, file.stored()}]; found {
		return item{before.Mode, before.ID}
	}
	return file
}

// workedChanges returns the exact bytes that the session has changed since its first checkpoint.
// What a setup has written is among them only if the user has committed the same.
func (w *Worktree) workedChanges() (items, error) {
	changes, err := w.objects.diff(w.first.tree, w.last.tree)
	if err != nil {
		return nil, err
	}
	for path, now := range changes {
		if !w.fromSetup(path, now) {
			continue
		}
		committed, err := w.objects.lookup(w.head.tree, path)
		if err != nil {
			return nil, err
		}
		if committed.leaf() == now {
			continue
		}
		first, err := w.objects.lookup(w.first.tree, path)
		if err != nil {
			return nil, err
		}
		if changes[path] = w.withoutSetup(path, now); changes[path] == first.leaf() {
			delete(changes, path)
		}
	}
	return changes, nil
}
