#!/bin/sh
# Runs Docker or Podman in the current folder for as long as standard input is
# open. The first argument is a stage, the rest are the engine's command. Each stage
# starts the next one inside further namespaces.
set -eu
folder=$(pwd -P)
name=${folder##*/}

# On the machine itself. When the first process of a PID namespace ends, the
# kernel kills the rest, containers too, and their mounts go with them.
keep() {
	unshare --net --mount --pid --fork --mount-proc sh docker.sh isolate "$@" >log 2>&1 || true
	: >ended
	cat >/dev/null # the log stays until it has been read
	for cgroup in /sys/fs/cgroup/"$name" /sys/fs/cgroup/*/"$name"; do
		[ ! -d "$cgroup" ] || find "$cgroup" -depth -type d -exec rmdir {} + || true
	done
	cd /
	rm -rf --one-file-system "$folder"
}

# The first process of the namespaces.
isolate() {
	mount -t tmpfs -o mode=755 tmpfs /run
	[ ! -d /etc/docker ] || mount -t tmpfs -o mode=755 tmpfs /etc/docker
	[ "$1" != podman ] || isolate_podman
	if [ "$1" = podman ] && [ "$LAB_UID" = 0 ]; then
		own_cgroups
		# Under cgroup v1, runc finds its cgroups only if their namespace begins where their mounts do.
		[ -f /sys/fs/cgroup/cgroup.controllers ] || set -- unshare --cgroup "$@"
	fi
	if [ "$LAB_UID" = 0 ]; then serve "$@" & else rootless "$@" & fi
	engine=$!
	exec 3<&0
	{ cat <&3 >/dev/null; kill -KILL $engine; } &
	wait $engine || true
	# Under cgroup v1 a paused container cannot even die.
	for state in /sys/fs/cgroup/freezer/"$name"/*/freezer.state; do
		[ ! -f "$state" ] || echo THAWED >"$state" || true
	done
}

# Podman has no settings for where its locks and caches go.
isolate_podman() {
	ip link set lo up
	mount -t tmpfs tmpfs /dev/shm
	mount -t tmpfs -o mode=755 tmpfs /var/lib
	mount -t tmpfs -o mode=755 tmpfs /var/cache
	export HOME="$folder" TMPDIR="$folder" CONTAINERS_CONF_OVERRIDE="$folder/containers.conf" CONTAINERS_REGISTRIES_CONF=/dev/null
}

# Podman then takes cgroups of its own for the top ones.
own_cgroups() {
	for hierarchy in $(findmnt --noheadings --list --types cgroup,cgroup2 --output TARGET); do
		mkdir "$hierarchy/$name"
		for file in cpuset.cpus cpuset.mems; do
			[ ! -f "$hierarchy/$file" ] || cat "$hierarchy/$file" >"$hierarchy/$name/$file"
		done
		[ "$hierarchy" = /sys/fs/cgroup ] || echo $$ >"$hierarchy/$name/cgroup.procs"
		mount --bind "$hierarchy/$name" "$hierarchy"
	done
}

# The user is known only in this mount namespace. An empty network takes the
# place of slirp4netns, as there is nowhere to go.
rootless() {
	{ cat /etc/passwd; echo "rootless:*:$LAB_UID:$LAB_UID::$folder:/bin/sh"; } >/run/passwd
	echo rootless:500000:65536 >/run/subid
	chmod 644 /run/passwd /run/subid
	mount --bind /run/passwd /etc/passwd
	mount --bind /run/subid /etc/subuid
	mount --bind /run/subid /etc/subgid
	install -d -m 700 -o "$LAB_UID" -g "$LAB_UID" run
	export HOME="$folder" XDG_RUNTIME_DIR="$folder/run"
	# Podman makes its user namespace itself.
	[ "$1" != podman ] || exec setpriv --reuid "$LAB_UID" --regid "$LAB_UID" --clear-groups "$@"
	exec setpriv --reuid "$LAB_UID" --regid "$LAB_UID" --clear-groups \
		rootlesskit --state-dir "$folder/run/kit" --copy-up /run --copy-up /etc \
		unshare --net sh docker.sh serve "$@"
}

serve() {
	ip link set lo up
	[ ! -f registry.yml ] || docker-registry serve registry.yml &
	exec "$@"
}

"$@"
