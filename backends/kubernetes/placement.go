package kubernetes

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth/berth/internal/config/setting"
	"github.com/berth/berth/internal/hint"
)

var (
	mebibytesKind = &setting.Kind{Name: setting.Count.Name, Want: "a whole number of MiB without a unit, such as 2048", Parse: setting.Count.Parse}
	selectorKind  = &setting.Kind{
		Name: "a list of `KEY=VALUE`", Want: "a list of node labels as KEY=VALUE, such as [pool=agents]", Shape: setting.CommaList,
		Parse: func(text string) (any, bool) {
			key, value, hasValue := strings.Cut(text, "=")
			return text, hasValue && isLabel(key, value)
		},
	}
	tolerationKind = &setting.Kind{
		Name: "a list of `KEY[=VALUE][:EFFECT]`", Shape: setting.CommaList,
		Want: "a list of taints as KEY[=VALUE][:EFFECT], with the effect NoSchedule, PreferNoSchedule or NoExecute",
		Parse: func(text string) (any, bool) {
			t := parseToleration(text)
			effects := []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
			return text, isLabel(t.Key, t.Value) && (!strings.Contains(text, ":") || slices.Contains(effects, t.Effect))
		},
	}
)

func isLabel(key, value string) bool {
	return len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(value)) == 0
}

func parseToleration(text string) corev1.Toleration {
	taint, effect, _ := strings.Cut(text, ":")
	key, value, hasValue := strings.Cut(taint, "=")
	toleration := corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Value: value, Effect: corev1.TaintEffect(effect)}
	if hasValue {
		toleration.Operator = corev1.TolerationOpEqual
	}
	return toleration
}

func (o Options) tolerations() (tolerations []corev1.Toleration) {
	for _, text := range o.Tolerations {
		tolerations = append(tolerations, parseToleration(text))
	}
	return tolerations
}

// nodeSelector always asks for Linux, since the scheduler ignores a pod's OS.
func (o Options) nodeSelector() map[string]string {
	selector := map[string]string{}
	for _, label := range o.NodeSelector {
		key, value, _ := strings.Cut(label, "=")
		selector[key] = value
	}
	selector[corev1.LabelOSStable] = "linux"
	return selector
}

// checkSelector refuses labels that no node can have together.
func (o Options) checkSelector() error {
	selector := o.nodeSelector()
	for _, label := range o.NodeSelector {
		if key, value, _ := strings.Cut(label, "="); selector[key] != value {
			return hint.Errorf("terminal.kubernetes_node_selector has %s, and the pod also needs %s=%s", label, key, selector[key]).
				Hint("a node has one value for each label, so take %s out", label)
		}
	}
	return nil
}

// unschedulable returns the obstacle of a pod that no node takes. The scheduler's message has a reason for each kind of node.
func unschedulable(condition corev1.PodCondition) obstacle {
	says := func(part string) bool { return strings.Contains(condition.Message, part) }
	var cures []string
	if says("node affinity/selector") {
		cures = append(cures, "fit terminal.kubernetes_node_selector to `kubectl get nodes --show-labels`")
	}
	if says("untolerated taint") {
		cures = append(cures, "add the node's taint to terminal.kubernetes_tolerations")
	}
	lacksRoom := len(cures) == 0 || says("Insufficient") || says("Too many pods")
	if lacksRoom {
		cures = append(cures, "add a node, or lower terminal.kubernetes_cpu_request, kubernetes_memory_request and kubernetes_storage_request")
	}
	return obstacle{words: words(condition.Reason, condition.Message), cure: strings.Join(cures, "; or "), room: lacksRoom, node: true}
}
