package e2e

import (
	"fmt"
	"net/url"
	"runtime"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

func TestASessionInAPod(t *testing.T) {
	t.Parallel()
	w := inCluster(t)
	w.set("container_cpu", "0.5", "container_memory", "512")
	const look = `id -u; grep -E 'CapEff|NoNewPrivs|Seccomp:' /proc/self/status | tr -d '\t'; find /var/run /run -name token 2>/dev/null || true; echo 2 >>a`
	s := w.exec(look)
	expect.Equal(t, "output", s.Output, "1000\nCapEff:0000000000000000\nNoNewPrivs:1\nSeccomp:2\n")
	expect.Equal(t, "the sandbox", fmt.Sprint(s.Backend, " ", s.Confined, " ", s.Network), "kubernetes true open")
	expect.Equal(t, "the branch", w.onBranch(s, "a"), "1\n2")
	expect.Equal(t, "resources", w.kubectl("get", "pods", "--output=jsonpath={.items[*].spec.containers[0].resources}"),
		`{"limits":{"cpu":"500m","memory":"512Mi"},"requests":{"cpu":"10m","ephemeral-storage":"10Mi","memory":"256Mi"}}`)

	first := w.pods()
	w.again(s, "true")
	expect.Equal(t, "the pods after a resume", fmt.Sprint(w.pods()), fmt.Sprint(first))
	w.berth("discard", s.Session).want(0)
	expect.Equal(t, "pods", len(w.pods()), 0)
}

func TestAnEvictedPodIsReplaced(t *testing.T) {
	t.Parallel()
	w := inCluster(t)
	model := w.serve(doing("echo 2 >>a", "touch /berth/workspace/.git/begun; sleep 600", "cat a"))
	run := w.spawn("run", "the task")
	pod := w.podWith(".git/begun")
	eviction := fmt.Sprintf(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, pod)
	_, err := w.namespace.Kubectl(eviction, "create", "--raw", "/api/v1/namespaces/"+w.namespace.Name+"/pods/"+pod+"/eviction", "-f", "-")
	expect.NoError(t, err)
	run.wait().want(0)
	results := toolResults(model)
	expect.Contains(t, results[1], "outcome of this call is unknown", "EvictionByEvictionAPI")
	expect.Contains(t, results[2], "1\n2", "last checkpoint's files")
}

func TestACheckOutlivesABrokenLinkToTheCluster(t *testing.T) {
	t.Parallel()
	w := inCluster(t)
	relay, err := w.namespace.Cluster.Relay()
	expect.NoError(t, err)
	defer relay.Close()
	w.write(w.home+"/.kube/config", w.namespace.Kubeconfig(relay))
	port := w.hostServer(firstOfEach())
	w.set("host_ports", fmt.Sprint(port))
	w.serve(doing("echo 2 >>a"))
	check := fmt.Sprintf("if wget -qO- 127.0.0.1:%d/ | grep -q first; then touch begun; sleep 600; fi; test ! -e begun", port)
	run := w.spawn("run", "--verify", check, "the task")
	w.podWith("begun")
	relay.Cut()
	expect.Contains(t, run.wait().want(0).stderr, "the check starts afresh", "at attempt 1")
	expect.Equal(t, "pods", len(w.pods()), 1)
}

func TestPodsEndWithoutBerthAndPruneRemovesThem(t *testing.T) {
	t.Parallel()
	w := inCluster(t)
	w.set("lifetime_seconds", "1")
	run := w.spawn("exec", "touch begun; sleep 600")
	w.podWith("begun")
	expect.NoError(t, run.cmd.Process.Kill())
	w.until("the pod to end", func() bool { return len(w.pods("--field-selector=status.phase=Succeeded")) == 1 })
	expect.Contains(t, w.berth("prune").want(0).stderr, "are removed: 1")
	expect.Equal(t, "pods", len(w.pods()), 0)
}

func TestAPodThatDoesNotStartSaysWhy(t *testing.T) {
	t.Parallel()
	w := inCluster(t)
	w.set("kubernetes_wait_seconds", "5")
	for setting, says := range map[string]string{
		"kubernetes_cpu_request=999":     "Insufficient cpu",
		"kubernetes_runtime_class=other": `RuntimeClass "other" not found`,
	} {
		expect.Contains(t, w.berth("exec", "--set", "terminal."+setting, "true").want(125).stderr, says, "hint: ")
	}
	pull := w.berth("exec", "--set", "terminal.kubernetes_image=127.0.0.1:1/none", "--set", "terminal.kubernetes_wait_seconds=0", "true")
	expect.Contains(t, pull.want(125).stderr, "ErrImagePull", "127.0.0.1:1/none")
	for setting, says := range map[string]string{"context=other": "get-contexts", "namespace=default": "rbac.yaml", "namespace=a/b": "cannot be a namespace"} {
		expect.Contains(t, w.berth("exec", "--set", "terminal.kubernetes_"+setting, "true").want(2).stderr, says)
	}
	expect.Lacks(t, w.berth("prune").want(0).stderr, "forbidden")

	w.apply("{apiVersion: v1, kind: LimitRange, metadata: {name: small}, spec: {limits: [{type: Container, max: {memory: 1Gi}}]}}")
	w.until("the range to count", func() bool {
		return strings.Contains(w.berth("exec", "--set", "terminal.kubernetes_cpu_request=999", "true").stderr, "`kubectl describe limitranges`")
	})
	w.kubectl("delete", "limitrange", "small")

	w.apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: few}, spec: {hard: {pods: 0}}}")
	w.until("the quota to count", func() bool { return w.kubectl("get", "quota", "few", "--output=jsonpath={.status.used}") != "" })
	expect.Contains(t, w.berth("exec", "true").want(125).stderr, "exceeded quota: few, requested: pods=1")
	w.until("no pod to be left", func() bool { return len(w.pods()) == 0 })

	w.write(w.home+"/.kube/config", strings.Replace(w.namespace.Kubeconfig(nil), w.namespace.Token, "wrong", 1))
	expect.Contains(t, w.doctor(1)["backend"], "refuses the credentials")
	w.write(w.home+"/.kube/config", "")
	expect.Contains(t, w.berth("exec", "true").want(2).stderr, "finds no cluster")
}

func TestCredentialsOfEveryKind(t *testing.T) {
	t.Parallel()
	w := inCluster(t)
	with := func(user string) string {
		w.write(w.home+"/.kube/config", strings.Replace(w.namespace.Kubeconfig(nil), fmt.Sprintf("token: %q", w.namespace.Token), user, 1))
		return w.berth("exec", "--set", "terminal.network=none", "true").stderr
	}
	const accepted = "no NetworkPolicy"
	expect.Contains(t, with("auth-provider: {name: oidc, config: {idp-issuer-url: 'https://localhost:1', client-id: c, id-token: "+w.namespace.Token+"}}"), accepted)

	// It gives a token that is refused, and then fails, which client-go logs.
	w.write(w.root+"/plugin", `mkdir "$0.ran" 2>/dev/null && echo '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "old"}}'`)
	plugin := fmt.Sprintf("exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: sh, args: [%q]}", w.root+"/plugin")
	refused := with(plugin)
	expect.Contains(t, refused, "refuses the credentials")
	expect.Lacks(t, refused, "exec.go")
	expect.Contains(t, with(plugin), "failed with exit code 1", "hint: install the kubeconfig's credential plugin, or log in again")
}

func TestTheUserHearsOfASubagentThatTheClusterCannotTake(t *testing.T) {
	t.Parallel()
	w := inCluster(t)
	w.set("backend", "local")
	w.configure("delegation.backend=kubernetes", "terminal.kubernetes_namespace=default")
	w.serve(calling(delegating("help")))
	expect.Contains(t, w.berth("run", "the task").want(0).stderr, "a subagent has not started", "rbac.yaml")
}

func TestPodsWaitForAQuotaThatOthersUse(t *testing.T) {
	t.Parallel()
	w := inCluster(t)
	w.apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: few}, spec: {hard: {pods: 1}}}")
	w.until("the quota to count", func() bool { return w.kubectl("get", "quota", "few", "--output=jsonpath={.status.used}") != "" })
	first := w.exec("true")
	shown, _, finish := w.onTerminal("exec", "echo second")
	w.untilShown(shown, "has to wait: exceeded quota")
	w.berth("discard", first.Session).want(0)
	expect.Contains(t, finish(0), "second")
}

// It changes the whole cluster's network, so it runs alone.
func TestAClosedNetworkIsClaimedOnlyWhereItHolds(t *testing.T) {
	w := inCluster(t)
	refused := func(says string) {
		t.Helper()
		run := w.berth("exec", "--set", "terminal.network=none", "touch ran")
		expect.Contains(t, run.stderr, "cannot enforce terminal.network", says)
		expect.Equal(t, "it has run", run.code == 0, false)
	}
	refused("no NetworkPolicy")

	w.apply(w.shipped("network-policy.yaml"))
	refused("the cluster does not enforce it")
	expect.Equal(t, "pods", len(w.pods()), 0)
	run := w.berth("exec", "--json", "true").want(0)
	expect.Equal(t, "the network", run.info().Network, "open")
	expect.Contains(t, run.stderr, "the cluster does not enforce it")

	expect.NoError(t, w.namespace.Cluster.CutOffPods(true))
	defer func() { expect.NoError(t, w.namespace.Cluster.CutOffPods(false)) }()
	port := w.hostServer(saying("reached"))
	w.set("network_allow", fmt.Sprint("127.0.0.1:", port))
	s := w.exec(fmt.Sprintf("no_proxy= wget -qO- http://127.0.0.1:%d", port))
	expect.Equal(t, "the network, and a listed host", s.Network+" "+s.Output, "allowlist reached\n")
	expect.Contains(t, w.doctor(1)["network"], "ok: ", "the NetworkPolicy berth")
	before := len(w.pods())
	w.berth("policy", "check", "true").want(0)
	expect.Equal(t, "pods after a plan alone", len(w.pods()), before)
}

func TestBerthInAPodUsesItsCredentials(t *testing.T) {
	t.Parallel()
	w := inCluster(t)
	server, err := url.Parse(w.namespace.Cluster.Server(nil))
	expect.NoError(t, err)
	w.write(w.home+"/.kube/config", "", w.root+"/account/token", w.namespace.Token, w.root+"/account/namespace", w.namespace.Name,
		w.root+"/account/ca.crt", w.read(w.namespace.Cluster.Authority()))
	w.env = append(w.env, "KUBERNETES_SERVICE_HOST="+server.Hostname(), "KUBERNETES_SERVICE_PORT="+server.Port())
	const mount = `mount -t tmpfs tmpfs /run; mkdir -p /run/secrets/kubernetes.io; cp -r "$1" /run/secrets/kubernetes.io/serviceaccount; exec "$2" exec hostname`
	run := w.start(w.command("unshare", "--mount", "sh", "-ec", mount, "sh", w.root+"/account", program)).wait().want(0)
	expect.Equal(t, "the pod", strings.TrimSpace(run.stdout), strings.Join(w.pods(), " "))
}

func TestAPipelineOnTheClusterOutlivesThreePods(t *testing.T) {
	t.Parallel()
	w := inCluster(t)
	// The top session stays here, and its steps fan out.
	w.set("backend", "local", "network", "open")
	w.configure("delegation.backend=kubernetes", "delegation.max_concurrent_children=10")
	// Three steps, one of each kind, hang in the first pod that they get.
	port := w.hostServer(firstOfEach())
	w.set("host_ports", fmt.Sprint(port))
	hang := func(name string) string {
		return fmt.Sprintf("if wget -qO- 127.0.0.1:%d/%s | grep -q first; then touch .git/%[2]s; sleep 600; fi", port, name)
	}
	w.serveCast(cast{"write": func(r scripted.Request) scripted.Reply {
		name := strings.Fields(r.Messages[0].Text)[1]
		if told := toldIn(r); len(told) > 0 && !strings.Contains(told[len(told)-1], "unknown") {
			return scripted.Say("Done.")
		} else if name == "s1" {
			return terminal(hang("task") + "; echo s1 >s1")
		}
		return terminal("echo " + name + " >" + name)
	}})
	steps := fmt.Sprintf("steps:\n- {id: s2, run: '%s; echo s2 >s2'}\n- {id: s3, run: 'echo s3 >s3', verify: '%s; test -e s3'}\n- {id: s1, task: write s1}\n", hang("run"), hang("check"))
	for i := 4; i < 30; i++ {
		steps += fmt.Sprintf("- {id: s%d, task: write s%[1]d, needs: [s%d]}\n", i, i/3)
	}
	steps += "- {id: count, run: 'cat s* | wc -l', needs: [s10, s11, s12, s13, s14, s15, s16, s17, s18, s19, s20, s21, s22, s23, s24, s25, s26, s27, s28, s29]}\n"

	run := w.spawn("pipeline", "--json", w.pipelineFile(steps))
	for _, kind := range []string{"task", "run", "check"} {
		w.kubectl("delete", "pod", "--wait=false", w.podWith(".git/"+kind))
	}
	s := run.wait().want(0).info()
	expect.Equal(t, "files, as the last step counts them", s.Answer, "29")
	expect.Equal(t, "steps", len(s.Children), 30)
	expect.Equal(t, "pods", len(w.pods()), 0)
}

func TestAPodGoesWhereItsSettingsSay(t *testing.T) {
	t.Parallel()
	w := inCluster(t)
	const selector = "terminal.kubernetes_node_selector=kubernetes.io/os=linux,kubernetes.io/arch=" + runtime.GOARCH
	s := w.exec("true", "--set", selector, "--set", "terminal.kubernetes_tolerations=spot,pool=agents:NoSchedule")
	first := w.pods()
	w.again(s, "true")
	expect.Equal(t, "the pods after a resume", fmt.Sprint(w.pods()), fmt.Sprint(first))
	expect.Contains(t, w.kubectl("get", "pods", "--output=jsonpath={.items[0].metadata.annotations}{.items[0].spec}"),
		`"cluster-autoscaler.kubernetes.io/safe-to-evict":"false"`, `"karpenter.sh/do-not-disrupt":"true"`, `"kubernetes.io/arch":"`+runtime.GOARCH,
		`{"key":"spot","operator":"Exists"}`, `{"effect":"NoSchedule","key":"pool","operator":"Equal","value":"agents"}`)

	w.set("kubernetes_wait_seconds", "3")
	for setting, says := range map[string][]string{
		"node_selector=pool=none":   {"didn't match", "fit terminal.kubernetes_node_selector"},
		"storage_request=999999999": {"Insufficient ephemeral-storage", "kubernetes_storage_request"},
	} {
		expect.Contains(t, w.berth("exec", "--set", "terminal.kubernetes_"+setting, "true").want(125).stderr, says...)
	}
	expect.Contains(t, w.berth("exec", "--set", "terminal.kubernetes_tolerations=a:Never", "true").want(2).stderr, "KEY[=VALUE][:EFFECT]")
}
