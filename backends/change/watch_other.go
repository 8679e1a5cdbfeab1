//go:build !linux

package change

// watcher knows nothing here, so every look at a folder is a scan.
type watcher struct{}

func newWatcher() *watcher                              { return nil }
func (*watcher) add(_, _ string)                        {}
func (*watcher) drain() (paths []string, complete bool) { return nil, false }
func (*watcher) close()                                 {}
