package kubernetes

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/backends/internal/remote"
)

const (
	containerName = "sandbox"
	// ownerLabel is on every pod of Berth's, for policies to select.
	ownerLabel, owner = "app.kubernetes.io/managed-by", "berth"
	// user is who commands run as, whatever the image says, since that may be root.
	user int64 = 1000
)

// againstEviction asks those that tidy a cluster to leave the pod, whose files would be lost. A drain still evicts it.
var againstEviction = map[string]string{
	"cluster-autoscaler.kubernetes.io/safe-to-evict":     "false",
	"karpenter.sh/do-not-disrupt":                        "true",
	"descheduler.alpha.kubernetes.io/prefer-no-eviction": "true",
}

func (p *pods) labels() map[string]string {
	return map[string]string{ownerLabel: owner, remote.SessionLabel: p.options.Session}
}

// spec returns a pod that meets the restricted Pod Security level.
func (p *pods) spec(digest string) *corev1.Pod {
	o := p.options
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "berth-" + o.Session + "-", Labels: p.labels(), Annotations: againstEviction},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever, TerminationGracePeriodSeconds: new(int64(1)),
			AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
			OS: &corev1.PodOS{Name: corev1.Linux}, NodeSelector: o.nodeSelector(), Tolerations: o.tolerations(),
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot: new(true), RunAsUser: new(user), RunAsGroup: new(user),
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			Volumes: []corev1.Volume{emptyDir("berth"), emptyDir("tmp")},
			Containers: []corev1.Container{{
				Name: containerName, Image: o.Image, Command: remote.Command(o.Lifetime), WorkingDir: "/", Resources: o.resources(),
				VolumeMounts:             []corev1.VolumeMount{{Name: "berth", MountPath: "/berth"}, {Name: "tmp", MountPath: "/tmp"}},
				TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
				SecurityContext: &corev1.SecurityContext{
					AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				},
			}},
		},
	}
	pod.Labels[remote.SpecLabel] = digest
	if o.RuntimeClass != "" {
		pod.Spec.RuntimeClassName = &o.RuntimeClass
	}
	return pod
}

func emptyDir(name string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}
}

// resources states each request, even of zero, since the cluster would take a limit for a missing one.
func (o Options) resources() corev1.ResourceRequirements {
	r := corev1.ResourceRequirements{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}}
	add := func(name corev1.ResourceName, request, limit *resource.Quantity) {
		if !limit.IsZero() {
			r.Limits[name] = *limit
			if limit.Cmp(*request) < 0 {
				request = limit
			}
		}
		r.Requests[name] = *request
	}
	cores := func(n float64) *resource.Quantity {
		return resource.NewMilliQuantity(int64(math.Ceil(n*1000)), resource.DecimalSI)
	}
	mebibytes := func(n int) *resource.Quantity {
		const most = math.MaxInt64 >> 20
		return resource.NewQuantity(min(int64(n), most)<<20, resource.BinarySI)
	}
	add(corev1.ResourceCPU, cores(o.CPURequest), cores(o.CPUs))
	add(corev1.ResourceMemory, mebibytes(o.MemoryRequest), mebibytes(o.Memory))
	add(corev1.ResourceEphemeralStorage, mebibytes(o.StorageRequest), mebibytes(0))
	return r
}
