package jail

import (
	"os"
	"slices"
	"strings"
)

// ownProfile is the name of the AppArmor profile in deploy/apparmor.
const ownProfile = "berth"

// useOwnProfile has the programs that root's calling thread starts run under Berth's AppArmor profile, if that is loaded.
// Ubuntu's profile for bubblewrap would otherwise attach, and deny the guest the capabilities with which it gives up root.
// An ordinary user needs no such step, and a Berth that some other profile confines stays under that profile.
func useOwnProfile() {
	const attributes = "/proc/thread-self/attr/apparmor/"
	if os.Geteuid() != 0 {
		return
	}
	current, _ := os.ReadFile(attributes + "current") // there is none without AppArmor
	if slices.Contains([]string{"unconfined", ownProfile + " (unconfined)"}, strings.TrimSpace(string(current))) {
		_ = os.WriteFile(attributes+"exec", []byte("exec "+ownProfile), 0) // the kernel refuses a profile that is not loaded
	}
}
