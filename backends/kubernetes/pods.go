package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/berth/berth/backends/internal/remote"
)

// removalLimit is for a pod to go. One on a node that does not answer stays until the cluster gives that up.
const removalLimit = time.Minute

// pods is the [remote.Service] of a namespace.
type pods struct {
	options Options
	sandbox *remote.Sandbox
	cluster *cluster
	// unused says that a pod has been made, and has had no guest.
	unused bool
}

func (p *pods) list(ctx context.Context, labels, fields string) ([]corev1.Pod, error) {
	var list corev1.PodList
	request := p.cluster.on(http.MethodGet, "pods").Param("labelSelector", ownerLabel+"="+owner+","+labels).Param("fieldSelector", fields)
	err := p.cluster.do(ctx, "list pods", request, &list)
	return list.Items, err
}

func (p *pods) get(ctx context.Context, name string) (pod corev1.Pod, err error) {
	err = p.cluster.do(ctx, "look at the pod", p.cluster.on(http.MethodGet, "pods").Name(name), &pod)
	return pod, err
}

func (p *pods) Find(ctx context.Context) (found []remote.Container, err error) {
	list, err := p.list(ctx, remote.SessionLabel+"="+p.options.Session, "")
	for _, pod := range list {
		c := remote.Container{ID: pod.Name, Spec: pod.Labels[remote.SpecLabel], Ended: fate(pod)}
		if c.Ended == "" && !runs(pod) {
			c.Ended = "it has not started"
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

// fate returns the cluster's words for a pod that has ended, or is ending.
func fate(pod corev1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.DisruptionTarget && condition.Status == corev1.ConditionTrue {
			return words(condition.Reason, condition.Message)
		}
	}
	switch ended := statusOf(pod).Terminated; {
	case pod.DeletionTimestamp != nil:
		return "the pod was deleted"
	case pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "":
		return words(pod.Status.Reason, pod.Status.Message)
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
	sockets, err := remotecommand.NewWebSocketExecutor(c.config, http.MethodGet, u.String())
	if err != nil {
		return err
	}
	spdy, err := remotecommand.NewSPDYExecutor(c.config, http.MethodPost, u)
	if err != nil {
		return err
	}
	either, err := remotecommand.NewFallbackExecutor(sockets, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	if err != nil {
		return err
	}
	err = either.StreamWithContext(logr.NewContext(ctx, logr.Discard()), remotecommand.StreamOptions{Stdin: stdin, Stdout: stdout, Stderr: stderr})
	if apierrors.IsForbidden(err) {
		return c.explain("enter the pod", err)
	}
	return err
}

func (p *pods) delete(ctx context.Context, name string) error {
	err := p.cluster.do(ctx, "delete the pod", p.cluster.on(http.MethodDelete, "pods").Name(name), nil)
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func (p *pods) Remove(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, removalLimit, fmt.Errorf("the pod %s is still being deleted", name))
	defer cancel()
	err := p.delete(ctx, name)
	for pause := firstPause; err == nil; pause = longer(pause) {
		if _, err = p.get(ctx, name); err == nil {
			err = remote.Pause(ctx, pause)
		}
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return cmp.Or(context.Cause(ctx), err)
}

func (p *pods) sweep(ctx context.Context) (removed int, err error) {
	list, err := p.list(ctx, remote.SessionLabel, "status.phase!=Running")
	for _, pod := range list {
		// A pod that has never started cannot end by itself.
		abandoned := time.Since(pod.CreationTimestamp.Time) > max(p.options.Wait, time.Hour)
		if fate(pod) != "" || abandoned {
			err = errors.Join(err, p.delete(ctx, pod.Name))
			removed++
		}
	}
	return removed, err
}
