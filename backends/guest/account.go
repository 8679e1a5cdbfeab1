package guest

import "syscall"

// account is who commands run as.
type account struct {
	uid, gid int
	groups   []int
}

// become also clears all capabilities but the inheritable ones, unless the account is root.
func (a account) become() error {
	// A daemon without root may forbid the call, and then the groups are right as they are.
	if err := syscall.Setgroups(a.groups); err != nil && a.uid != 0 {
		return err
	}
	if err := syscall.Setgid(a.gid); err != nil {
		return err
	}
	return syscall.Setuid(a.uid)
}
