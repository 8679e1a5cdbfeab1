package kubernetes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/internal/remote"
	"github.com/berth/berth/internal/hint"
)

const (
	firstPause = 50 * time.Millisecond
	// stuckLimit is for an obstacle that nothing is seen to be removing. The kubelet tries a pull again after 10 seconds.
	stuckLimit = 20 * time.Second
)

func longer(pause time.Duration) time.Duration { return min(pause*5/4, time.Second) }

// obstacle is why a pod does not run yet.
type obstacle struct {
	// words are the cluster's. With a cure, they tell of more than the usual wait.
	words, cure string
	// room says that other pods may make way for this one, and node that a new node may take it.
	room, node bool
}

// vigil is the wait for one pod to start.
type vigil struct {
	*pods
	began, stuckSince time.Time
	pause             time.Duration
	told              []string
}

func (p *pods) Create(ctx context.Context, digest string) (name string, err error) {
	v := &vigil{pods: p, began: time.Now(), pause: firstPause}
	if name, err = v.submit(ctx, p.spec(digest)); err != nil {
		return "", err
	}
	if err := v.await(ctx, name); err != nil {
		_ = p.delete(context.WithoutCancel(ctx), p.deletion(name)) // else prune does
		return "", err
	}
	p.unused = true
	return name, nil
}

// submit waits for a quota that other sessions use up.
func (v *vigil) submit(ctx context.Context, pod *corev1.Pod) (name string, err error) {
	body, err := json.Marshal(pod)
	for err == nil {
		var made corev1.Pod
		// An interrupted request would leave the cluster to finish it unseen.
		err = v.cluster.do(context.WithoutCancel(ctx), "make a pod", v.cluster.on(http.MethodPost, "pods").Body(body), &made)
		status, refused := errors.AsType[*apierrors.StatusError](err)
		if !refused || !strings.Contains(status.Error(), "exceeded quota") && !apierrors.IsConflict(err) {
			return made.Name, err
		}
		// Each try has another name, which would make its words new.
		_, words, _ := strings.Cut(status.Error(), " is forbidden: ")
		err = v.bear(ctx, "", obstacle{words: cmp.Or(words, status.Error()), cure: cureForQuota, room: true})
	}
	return "", err
}

func (v *vigil) await(ctx context.Context, name string) error {
	for {
		pod, err := v.get(ctx, name)
		o := v.obstacleOf(ctx, pod)
		switch {
		case backends.Unavailable(err):
			o.words = hint.Cause(err)
			o.cure = strings.Join(hint.All(err), "; ")
		case apierrors.IsNotFound(err) || removal(pod) != "":
			return fmt.Errorf("%w: %s", remote.ErrGone, cmp.Or(removal(pod), "the pod was deleted"))
		case err != nil:
			return err
		case runs(pod):
			return nil
		case fate(pod) != "":
			return hint.Errorf("the pod %s has ended at once: %s", name, fate(pod)).
				Hint("the image %s needs /bin/sh and sleep", v.options.Image)
		}
		if err := v.bear(ctx, name, o); err != nil {
			return err
		}
	}
}

// bear waits a moment, or gives up.
func (v *vigil) bear(ctx context.Context, name string, o obstacle) error {
	now := time.Now()
	if o.cure == "" || v.stuckSince.IsZero() || o.room && v.othersRun(ctx) || o.node && v.nodeIsComing(ctx, name) {
		v.stuckSince = now
	}
	if limit := v.options.Wait; now.Sub(v.stuckSince) > stuckLimit || limit > 0 && now.Sub(v.began) > limit {
		return hint.Errorf("the pod has not started in %s: %s", now.Sub(v.began).Round(time.Second), o.words).
			Hint("%s", cmp.Or(o.cure, "if it only needs longer, raise terminal.kubernetes_wait_seconds"))
	}
	v.options.Progress.Report("waiting for the pod: "+o.words, 0, 0)
	if o.cure != "" {
		v.pause = time.Second
	}
	if o.cure != "" && v.options.Notice != nil && !slices.Contains(v.told, o.cure) {
		v.options.Notice("the pod has to wait: " + o.words)
		v.told = append(v.told, o.cure)
	}
	v.pause = longer(v.pause)
	return backends.Pause(ctx, v.pause)
}

// othersRun reports whether other sessions have pods, which will end.
func (v *vigil) othersRun(ctx context.Context) bool {
	var others corev1.PodList
	request := v.cluster.on(http.MethodGet, "pods").Param("labelSelector", ownerLabel+"="+owner).Param("fieldSelector", "status.phase=Running").Param("limit", "1")
	return v.cluster.do(ctx, "list pods", request, &others) == nil && len(others.Items) > 0
}

// nodeIsComing reports whether a node is being added for the pod.
func (v *vigil) nodeIsComing(ctx context.Context, name string) bool {
	return slices.ContainsFunc(v.events(ctx, name), func(e corev1.Event) bool {
		return e.Reason == "TriggeredScaleUp" || e.Reason == "Nominated" // by the Cluster Autoscaler, and by Karpenter
	})
}

// events returns none where they may not be read.
func (v *vigil) events(ctx context.Context, name string) []corev1.Event {
	var list corev1.EventList
	_ = v.cluster.do(ctx, "list events", v.cluster.on(http.MethodGet, "events").Param("fieldSelector", "involvedObject.name="+name), &list)
	return list.Items
}

func (v *vigil) obstacleOf(ctx context.Context, pod corev1.Pod) obstacle {
	const quiet = 5 * time.Second // a usual start
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable {
			return unschedulable(condition)
		}
	}
	waiting := cmp.Or(statusOf(pod).Waiting, &corev1.ContainerStateWaiting{Reason: string(pod.Status.Phase)})
	o := obstacle{words: words(waiting.Reason, waiting.Message)}
	switch {
	case strings.Contains(waiting.Reason, "Image"):
		o.cure, o.room = cureForImage, strings.Contains(waiting.Message, "QPS exceeded")
	case strings.HasSuffix(waiting.Reason, "Error"):
		o.cure = "check terminal.kubernetes_image and kubernetes_runtime_class"
	case time.Since(v.began) > quiet && pod.Name != "":
		if events := v.events(ctx, pod.Name); len(events) > 0 { // only they tell why it is still being made
			last := slices.MaxFunc(events, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
			if o.words = words(last.Reason, last.Message); last.Reason == "FailedCreatePodSandBox" {
				o.cure = "check terminal.kubernetes_runtime_class, and the node's runtime and network"
			}
		}
	}
	return o
}

const (
	cureForQuota = "raise the namespace's quota, or lower terminal.container_memory, container_cpu and the kubernetes_*_request settings"
	cureForImage = "check terminal.kubernetes_image; a private one needs imagePullSecrets on the namespace's default service account"
)

// cureFor returns what to do about a refusal.
func cureFor(status metav1.Status) string {
	switch text := status.Message; {
	case strings.Contains(text, "quota") && strings.Contains(text, "must specify"):
		return "the namespace's quota needs terminal.container_cpu and container_memory to be set; a limit on storage must come from a LimitRange"
	case strings.Contains(text, "ephemeral-storage limit"):
		return "fit terminal.kubernetes_storage_request to `kubectl describe limitranges`"
	case strings.Contains(text, " usage per ") || strings.Contains(text, "limit to request ratio"):
		return "fit terminal.container_memory, container_cpu and the kubernetes_*_request settings to `kubectl describe limitranges`"
	case status.Reason == metav1.StatusReasonNotFound && status.Details != nil && status.Details.Kind == "namespaces":
		return "make it with `kubectl create namespace`, or check terminal.kubernetes_namespace"
	case status.Reason == metav1.StatusReasonNotFound:
		return "check the server in the kubeconfig"
	case strings.Contains(text, "RuntimeClass"):
		return "check terminal.kubernetes_runtime_class; `kubectl get runtimeclasses` lists them"
	case strings.Contains(text, " cannot ") && status.Reason == metav1.StatusReasonForbidden:
		return "check terminal.kubernetes_namespace; Berth's deploy/kubernetes/rbac.yaml has the rights that it needs there"
	}
	return "check terminal.kubernetes_namespace, and the other terminal.kubernetes_* and container_* settings"
}
