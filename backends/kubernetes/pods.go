package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/exec"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/internal/remote"
)

const (
	// removalLimit is for a node to confirm that a pod has ended.
	removalLimit = 20 * time.Second
	// nodeLimit outlasts the 50 seconds in which a cluster notices that a node is silent.
	nodeLimit = 70 * time.Second
)

// pods is the [remote.Service] of a namespace.
type pods struct {
	options Options
	cluster *cluster
	// unused says that a pod has been made, and has had no guest.
	unused bool
}

func (p *pods) list(ctx context.Context, labels string) ([]corev1.Pod, error) {
	var list corev1.PodList
	request := p.cluster.on(http.MethodGet, "pods").Param("labelSelector", ownerLabel+"="+owner+","+labels)
	err := p.cluster.do(ctx, "list pods", request, &list)
	return list.Items, err
}

func (p *pods) get(ctx context.Context, name string) (pod corev1.Pod, err error) {
	err = p.cluster.do(ctx, "look at the pod", p.cluster.on(http.MethodGet, "pods").Name(name), &pod)
	return pod, err
}

func (p *pods) Find(ctx context.Context) (found []remote.Container, err error) {
	list, err := p.list(ctx, remote.SessionLabel+"="+p.options.Session)
	for _, pod := range list {
		c := remote.Container{ID: pod.Name, Spec: pod.Labels[remote.SpecLabel], Ended: fate(pod)}
		switch {
		case c.Ended != "":
		case !runs(pod):
			c.Ended = "it has not started"
		case isStranded(pod):
			c.Ended = "its node is not ready"
		}
		found = append(found, c)
	}
	return found, err
}

func statusOf(pod corev1.Pod) (state corev1.ContainerState) {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == containerName { // the cluster may have added others
			return status.State
		}
	}
	return state
}

func runs(pod corev1.Pod) bool { return statusOf(pod).Running != nil }

// isStranded reports whether the cluster has marked a pod as it does those of a silent node:
// not ready, and without the reason that a kubelet would give.
func isStranded(pod corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionFalse && (c.Reason == "" || c.Reason == "NodeNotReady")
	})
}

// removal returns the cluster's words for a pod that it has taken away, or that its node has turned down.
func removal(pod corev1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.DisruptionTarget && condition.Status == corev1.ConditionTrue {
			return words(condition.Reason, condition.Message)
		}
	}
	switch {
	case pod.DeletionTimestamp != nil:
		return "the pod was deleted"
	case pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "":
		return words(pod.Status.Reason, pod.Status.Message)
	}
	return ""
}

// fate returns the cluster's words for a pod that has ended, or is ending.
func fate(pod corev1.Pod) string {
	switch ended := statusOf(pod).Terminated; {
	case removal(pod) != "":
		return removal(pod)
	case ended != nil:
		return words(ended.Reason, cmp.Or(ended.Message, fmt.Sprint("exit code ", ended.ExitCode)))
	case pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded:
		return string(pod.Status.Phase)
	}
	return ""
}

func words(reason, message string) string {
	return strings.Trim(reason+": "+strings.Join(strings.Fields(message), " "), ": ")
}

func (p *pods) Shell(ctx context.Context, name string, stdin io.Reader, stdout, stderr io.Writer) error {
	c := p.cluster
	u := c.on(http.MethodPost, "pods").Name(name).SubResource("exec").Param("container", containerName).Param("command", "/bin/sh").
		Param("stdin", "true").Param("stdout", "true").Param("stderr", "true").URL()
	// As kubectl does: WebSockets, else SPDY for servers before 1.30.
	sockets, socketsErr := remotecommand.NewWebSocketExecutor(c.config, http.MethodGet, u.String())
	spdy, spdyErr := remotecommand.NewSPDYExecutor(c.config, http.MethodPost, u)
	either, err := remotecommand.NewFallbackExecutor(sockets, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	if err := cmp.Or(socketsErr, spdyErr, err); err != nil {
		return err
	}
	err = either.StreamWithContext(logr.NewContext(ctx, logr.Discard()), remotecommand.StreamOptions{Stdin: stdin, Stdout: stdout, Stderr: stderr})
	switch _, exited := errors.AsType[exec.CodeExitError](err); {
	case err == nil || exited:
		return err
	case apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || apierrors.IsBadRequest(err):
		return c.explain("enter the pod", err)
	}
	return &backends.UnavailableError{Err: err}
}

func (p *pods) deletion(name string) *rest.Request {
	return p.cluster.on(http.MethodDelete, "pods").Name(name)
}

func (p *pods) delete(ctx context.Context, request *rest.Request) error {
	err := p.cluster.do(ctx, "delete the pod", request, nil)
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// Remove does not wait for ever for a node. No other pod shares anything with this one, and a node that comes back ends it.
func (p *pods) Remove(ctx context.Context, name string) error {
	err := p.delete(ctx, p.deletion(name))
	for deadline, pause := time.Now().Add(removalLimit), firstPause; err == nil; pause = longer(pause) {
		switch pod, err := p.get(ctx, name); {
		case apierrors.IsNotFound(err):
			return nil
		case err != nil:
			return err
		case isStranded(pod) || time.Now().After(deadline):
			return p.delete(ctx, p.deletion(name).Param("gracePeriodSeconds", "0"))
		}
		err = backends.Pause(ctx, pause)
	}
	return err
}

// sweep removes the pods, of any session in the namespace, that have ended or that nobody waits for any more.
func (p *pods) sweep(ctx context.Context) (removed int, err error) {
	list, err := p.list(ctx, remote.SessionLabel)
	for _, pod := range list {
		if !p.isLeftOver(pod) {
			continue
		}
		if failure := p.delete(ctx, p.deletion(pod.Name)); failure != nil {
			err = errors.Join(err, failure)
		} else {
			removed++
		}
	}
	return removed, err
}

// isLeftOver goes by Berth's container, since a sidecar that the cluster has added keeps a pod running.
func (p *pods) isLeftOver(pod corev1.Pod) bool {
	// A pod that has never started cannot end by itself.
	abandoned := time.Since(pod.CreationTimestamp.Time) > max(p.options.Wait, time.Hour)
	return pod.DeletionTimestamp == nil && !runs(pod) && (fate(pod) != "" || abandoned)
}
