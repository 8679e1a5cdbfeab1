package guest

import (
	"cmp"
	"fmt"
	"os/user"
	"strconv"
	"strings"
	"syscall"
)

// account is who commands run as.
type account struct {
	uid, gid int
	groups   []int
}

// findAccount reads USER or USER:GROUP as Docker does. A name must be in the
// image's files, and a number need not.
func findAccount(text string) (a account, err error) {
	name, group, _ := strings.Cut(text, ":")
	name = cmp.Or(name, "0")
	var known *user.User
	if a.uid, err = strconv.Atoi(name); err == nil {
		known, _ = user.LookupId(name)
	} else if known, err = user.Lookup(name); err != nil {
		return a, fmt.Errorf("the image's user %q is not in its /etc/passwd", name)
	}
	if known != nil {
		a.uid, a.gid = number(known.Uid), number(known.Gid)
	}
	if group != "" {
		a.gid, err = findGroup(group)
	} else if known != nil {
		others, _ := known.GroupIds() // an image may have no /etc/group
		for _, id := range others {
			a.groups = append(a.groups, number(id))
		}
	}
	return a, err
}

func findGroup(name string) (int, error) {
	if id, err := strconv.Atoi(name); err == nil {
		return id, nil
	}
	known, err := user.LookupGroup(name)
	if err != nil {
		return 0, fmt.Errorf("the image's group %q is not in its /etc/group", name)
	}
	return number(known.Gid), nil
}

func number(id string) int {
	n, _ := strconv.Atoi(id) // package user has checked it
	return n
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
