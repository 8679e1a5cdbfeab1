#!/bin/sh
# Runs a Kubernetes cluster of one node in the current folder, for as long as
# standard input is open. It is the first process of new namespaces of every
# kind, so that its end takes all else along, and the machine is left as it was.
set -eu
folder=$(pwd -P)
address=$1

isolate() {
	mount --make-rprivate /
	mount -t proc proc /proc
	mount -t tmpfs tmpfs /run
	hostname node
	ip link set lo up
	ip address add "$address/32" dev lo
	for dir in lib log; do
		mkdir -p "var/$dir"
		mount --bind "var/$dir" "/var/$dir"
	done
	# Nothing may make a control group, or move a process of the machine's.
	findmnt --raw --noheadings --types cgroup,cgroup2 --output TARGET | xargs -r -n 1 mount -o remount,bind,ro
	# The volumes that the kubelet mounts must show to containerd.
	mkdir kubelet
	mount --bind kubelet kubelet
	mount --make-shared kubelet
}

# spawn logs under the name of the program.
spawn() { "$@" </dev/null >"$1.log" 2>&1 & }

await() { until "$@" >/dev/null 2>&1; do sleep 0.2; done; }

control() {
	spawn etcd --data-dir=etcd
	spawn kube-apiserver --etcd-servers=http://127.0.0.1:2379 --advertise-address="$address" --cert-dir=certs \
		--service-cluster-ip-range=10.202.0.0/24 --token-auth-file=tokens.csv --authorization-mode=RBAC \
		--service-account-issuer=lab --service-account-key-file=account.key --service-account-signing-key-file=account.key \
		--kubelet-preferred-address-types=InternalIP
	await kubectl get --raw /readyz
	spawn kube-scheduler --kubeconfig=kubeconfig --leader-elect=false --secure-port=0
	spawn kube-controller-manager --kubeconfig=kubeconfig --leader-elect=false --secure-port=0 --flex-volume-plugin-dir="$folder/plugins"
}

runtime() {
	spawn containerd --config containerd.toml
	await test -S containerd.sock
	ctr --address containerd.sock --namespace k8s.io images import image.tar
}

# The kubelet would tune the kernel, so it sees /proc/sys read-only.
node() {
	spawn unshare --mount --propagation unchanged sh -ec 'mount --bind /proc/sys /proc/sys; mount -o remount,bind,ro /proc/sys; exec "$@"' sh \
		kubelet --config=kubelet.yaml --kubeconfig=kubeconfig --root-dir="$folder/kubelet" --cert-dir="$folder/kubelet/pki" --node-ip="$address"
}

schedulable() {
	[ "$(kubectl get node node --output 'jsonpath={.status.conditions[?(@.type=="Ready")].status}{.spec.taints}')" = True ]
}

isolate
{ runtime; control; node; await schedulable; echo ready; } </dev/null &
cat >/dev/null
