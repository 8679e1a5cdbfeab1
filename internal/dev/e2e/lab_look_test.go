package e2e

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/volume"

	"github.com/berth/berth/internal/dev/expect"
)

// container returns the world's only one, as the engine describes it.
func (w *world) container() container.InspectResponse {
	w.Helper()
	all := w.containers()
	if len(all) != 1 {
		w.Fatalf("there are %d containers, want one", len(all))
	}
	found, err := w.engine.Client.ContainerInspect(w.Context(), all[0].ID)
	expect.NoError(w, err)
	return found
}

func (w *world) untilNoContainers() {
	w.Helper()
	w.until("the containers to go", func() bool { return len(w.containers()) == 0 })
}

// volumes returns all of the engine's.
func (w *world) volumes() []*volume.Volume {
	w.Helper()
	list, err := w.engine.Client.VolumeList(context.Background(), volume.ListOptions{})
	expect.NoError(w, err)
	return list.Volumes
}

// onHost returns the paths that match a pattern below Berth's folder on the SSH host.
func (w *world) onHost(pattern string) []string {
	w.Helper()
	found, err := filepath.Glob(filepath.Join(w.remoteRoot, pattern))
	expect.NoError(w, err)
	return found
}

// asAccount runs a line in the SSH account's home, with its ids.
func (w *world) asAccount(line string) string {
	w.Helper()
	account := *w
	account.dir, account.env = w.host.Home, []string{"HOME=" + w.host.Home, "PATH=" + os.Getenv("PATH")}
	account.user = credential(w.host.UID)
	return account.sh(line)
}

// untilInAnySandbox waits for a file in a workspace, on whichever backend.
func (w *world) untilInAnySandbox(name string) {
	w.Helper()
	w.until(name, func() bool {
		return w.inWorkspace(name) != "" || w.host != nil && len(w.onHost("sessions/*/sandbox/workspace/"+name)) > 0 || w.inContainer("/workspace/"+name)
	})
}

func (w *world) inContainer(path string) bool {
	if w.engine == nil {
		return false
	}
	for _, c := range w.containers() {
		if _, err := w.engine.Client.ContainerStatPath(w.Context(), c.ID, path); err == nil {
			return true
		}
	}
	return false
}

// processesWith returns the command lines that hold text. Those of the lab's
// containers and hosts are among them.
func processesWith(text string) (lines []string) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		content, _ := os.ReadFile(file) // it may have ended
		if line := strings.ReplaceAll(string(content), "\x00", " "); strings.Contains(line, text) {
			lines = append(lines, line)
		}
	}
	return lines
}

// marker is a word for command lines by which the world's processes are found.
func (w *world) marker() string { return "mark-" + filepath.Base(w.root) }

// hang is a command that does not end, and has the marker.
func (w *world) hang() string { return "sh -c 'sleep 600; :' " + w.marker() }

func (w *world) untilNoProcesses(text string) {
	w.Helper()
	w.until("the end of the processes with "+text, func() bool { return len(processesWith(text)) == 0 })
}
