package jail

// BundlesPath has a folder for each bundle, named by its key, in a sandbox with mounts of its own.
const BundlesPath = "/berth/bundles"

// BundlePath returns where commands see the bundle in dir, given what holds them.
func BundlePath(ownView bool, key, dir string) string {
	if ownView {
		return BundlesPath + "/" + key
	}
	return dir
}

// ShowBundle lets commands read a folder of programs, and returns its path in the sandbox.
func (s *Site) ShowBundle(key, dir string) string {
	dir = resolve(dir)
	inside := BundlePath(s.jail != nil, key, dir)
	switch {
	case s.jail != nil:
		s.jail.mounts = append(s.jail.mounts, mount{shown, dir, inside})
	case s.fence != nil:
		s.fence.mounts = append(s.fence.mounts, mount{shown, dir, inside})
	}
	return inside
}
