package guest

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/berth/berth/backends/internal/envvar"
)

// otherProxies would lead programs to a proxy that the sandbox cannot reach. They count in any letter case.
var otherProxies = []string{
	"http_proxy", "https_proxy", "no_proxy", "all_proxy", "ftp_proxy", "pip_proxy", "cargo_http_proxy",
	"npm_config_proxy", "npm_config_https_proxy", "npm_config_noproxy",
}

// withProxy returns variables that lead programs to the proxy. The loopback is
// reached directly, unless proxyLoopback is set.
func withProxy(env []string, proxy netip.AddrPort, proxyLoopback bool) []string {
	url, direct := "http://"+proxy.String(), "localhost,127.0.0.1,::1,0.0.0.0"
	// Java reads none of the usual variables, and Maven not even these properties without the last.
	java := fmt.Sprintf("-Dhttp.proxyHost=%[1]s -Dhttp.proxyPort=%[2]d -Dhttps.proxyHost=%[1]s -Dhttps.proxyPort=%[2]d"+
		" -Daether.connector.http.useSystemProperties=true", proxy.Addr(), proxy.Port())
	if proxyLoopback {
		direct, java = "", java+" -Dhttp.nonProxyHosts="
	}
	env = slices.DeleteFunc(env, func(variable string) bool { return slices.Contains(otherProxies, strings.ToLower(nameOf(variable))) })
	return override(env, []string{
		"HTTP_PROXY=" + url, "HTTPS_PROXY=" + url, "NO_PROXY=" + direct,
		"http_proxy=" + url, "https_proxy=" + url, "no_proxy=" + direct,
		"YARN_HTTP_PROXY=" + url, "YARN_HTTPS_PROXY=" + url, "NODE_USE_ENV_PROXY=1",
		"JAVA_TOOL_OPTIONS=" + strings.TrimSpace(envvar.Get(env, "JAVA_TOOL_OPTIONS")+" "+java),
	})
}

// override applies changes to variables. A name alone removes one.
func override(env, changes []string) []string {
	for _, change := range changes {
		env = slices.DeleteFunc(env, func(variable string) bool { return nameOf(variable) == nameOf(change) })
		if strings.Contains(change, "=") {
			env = append(env, change)
		}
	}
	return env
}

func nameOf(variable string) string {
	name, _, _ := strings.Cut(variable, "=")
	return name
}
