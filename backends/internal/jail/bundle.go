package jail

// BundlesPath has a folder for each bundle, in a sandbox with mounts of its own.
const BundlesPath = "/berth/bundles"

// BundlePath returns the folder of a bundle in [BundlesPath].
func BundlePath(key string) string { return BundlesPath + "/" + key }

// ShowBundle lets commands read a folder of programs, and returns its path in the sandbox.
func (s *Site) ShowBundle(key, dir string) string {
	dir = resolve(dir)
	switch {
	case s.jail != nil:
		s.jail.mounts = append(s.jail.mounts, mount{shown, dir, BundlePath(key)})
		return BundlePath(key)
	case s.fence != nil:
		s.fence.mounts = append(s.fence.mounts, mount{shown, dir, dir})
	}
	return dir
}
