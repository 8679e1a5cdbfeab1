package kubernetes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/validation"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // the one provider that kubectl has built in
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/shell"
)

// requestLimit bounds a request that runs nothing.
const requestLimit = 30 * time.Second

// Address says which cluster and namespace. It holds no secrets, and its JSON form may be stored.
type Address struct {
	// Files are kubeconfigs. If they name no cluster, the credentials are those of the pod that Berth runs in.
	Files     []string `json:"files"`
	Context   string   `json:"context,omitempty"`
	Namespace string   `json:"namespace"`
}

// Find returns what kubectl would use with these variables. The context and the namespace may be empty.
func Find(getenv func(string) string, context, namespace string) (Address, error) {
	a := Address{Context: context, Namespace: namespace}
	for _, file := range filepath.SplitList(cmp.Or(getenv("KUBECONFIG"), filepath.Join(getenv("HOME"), ".kube", "config"))) {
		if absolute, err := filepath.Abs(file); err == nil && file != "" {
			a.Files = append(a.Files, absolute)
		}
	}
	loader := a.loader()
	raw, err := loader.RawConfig()
	if err == nil {
		_, err = loader.ClientConfig()
	}
	if err == nil {
		a.Context = cmp.Or(a.Context, raw.CurrentContext)
		a.Namespace, _, err = loader.Namespace()
	}
	if problems := validation.IsDNS1123Label(a.Namespace); err == nil && len(problems) > 0 {
		return a, hint.Errorf("%q cannot be a namespace: %s", a.Namespace, problems[0]).Hint("check terminal.kubernetes_namespace")
	}
	return a, a.explain(err)
}

func (a Address) loader() clientcmd.ClientConfig {
	overrides := &clientcmd.ConfigOverrides{CurrentContext: a.Context}
	overrides.Context.Namespace = a.Namespace
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(&clientcmd.ClientConfigLoadingRules{Precedence: a.Files}, overrides)
}

func (a Address) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case clientcmd.IsEmptyConfig(err):
		return hint.Errorf("the kubernetes backend finds no cluster in %q, and Berth is not in a pod", a.Files).
			Hint("set KUBECONFIG, or terminal.kubernetes_context")
	}
	return hint.Errorf("cannot use the kubeconfig: %w", err).
		Hint("`kubectl config get-contexts` must work, and lists what terminal.kubernetes_context can name")
}

// cluster speaks to one namespace. It uses client-go's plain REST client, since
// the typed one registers every kind of object at each start of the program.
type cluster struct {
	config    *rest.Config
	client    *rest.RESTClient
	namespace string
}

func openCluster(a Address) (*cluster, error) {
	config, err := a.loader().ClientConfig()
	if err != nil {
		return nil, a.explain(err)
	}
	scheme := runtime.NewScheme()
	config.APIPath, config.GroupVersion = "/api", &schema.GroupVersion{Version: "v1"}
	metav1.AddToGroupVersion(scheme, *config.GroupVersion)
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.ContentType, config.UserAgent, config.WarningHandler = runtime.ContentTypeJSON, "berth", rest.NoWarnings{}
	config.QPS = -1          // the server does its own queueing
	if config.Proxy == nil { // with one, client-go shares no connection with other backends
		config.Proxy = utilnet.NewProxierWithNoProxyCIDR(http.ProxyFromEnvironment)
	}
	client, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, a.explain(err)
	}
	return &cluster{config, client, a.Namespace}, nil
}

// hangUp closes the connections that no request uses. What silences a stream would silence them too.
func (c *cluster) hangUp() {
	if c != nil {
		utilnet.CloseIdleConnectionsFor(c.client.Client.Transport)
	}
}

// on begins a request about a kind of object in the namespace.
func (c *cluster) on(verb, resource string) *rest.Request {
	return c.client.Verb(verb).Namespace(c.namespace).Resource(resource)
}

// do sends a request, and reads its answer unless that is nil. What says what it was for.
func (c *cluster) do(ctx context.Context, what string, request *rest.Request, answer any) error {
	limited, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	result := request.Do(limited)
	body, _ := result.Raw() // its error lacks the cluster's words
	if err := result.Error(); err != nil {
		return cmp.Or(ctx.Err(), c.explain(what, err))
	}
	if answer != nil && json.Unmarshal(body, answer) != nil {
		return hint.Errorf("cannot %s: %s does not answer as Kubernetes does", what, c.config.Host).
			Hint("check the server in the kubeconfig")
	}
	return nil
}

func (c *cluster) explain(what string, err error) error {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	switch {
	case !answered && strings.Contains(err.Error(), "getting credentials: "): // client-go gives it no type
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return &backends.UnavailableError{Err: hint.Errorf("cannot %s: %s", what, cause).
			Hint("install the kubeconfig's credential plugin, or log in again; `kubectl auth whoami` must work")}
	case !answered || status.ErrStatus.Code >= http.StatusInternalServerError || apierrors.IsTooManyRequests(err):
		return &backends.UnavailableError{Err: hint.Errorf("cannot %s in the cluster at %s: %w", what, c.config.Host, err).
			Hint("`kubectl cluster-info` must work")}
	case apierrors.IsUnauthorized(err):
		return hint.Errorf("cannot %s: the cluster at %s refuses the credentials: %w", what, c.config.Host, err).
			Hint("log in again; `kubectl auth whoami` must work")
	}
	return hint.Errorf("cannot %s: %w", what, err).Hint("%s", cureFor(status.ErrStatus))
}

// servers returns the addresses at which a pod might reach the API server, as words for its shell.
func (c *cluster) servers(ctx context.Context) ([]string, error) {
	var api metav1.APIVersions
	if err := c.do(ctx, "ask for the API's versions", c.client.Get().AbsPath("/api"), &api); err != nil {
		return nil, err
	}
	// The service's address alone would not do: it is dead wherever Services are.
	words := []string{`"[$KUBERNETES_SERVICE_HOST]:$KUBERNETES_SERVICE_PORT"`}
	for _, server := range api.ServerAddressByClientCIDRs {
		words = append(words, shell.Quote(server.ServerAddress))
	}
	if u, err := url.Parse(c.config.Host); err == nil && u.Hostname() != "" {
		words = append(words, shell.Quote(net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "443"))))
	}
	return words, nil
}
