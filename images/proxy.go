package images

import (
	"cmp"
	"encoding/json"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// proxyArguments returns the proxies of Docker's config.json, as `docker build`
// does, or else those of the variables. The builder keeps these arguments out
// of the image and out of the keys of its cache.
func proxyArguments(options Options, daemon string) map[string]*string {
	variables := map[string]string{}
	for _, entry := range options.Environ {
		name, value, _ := strings.Cut(entry, "=")
		variables[name] = value
	}
	configured := configuredProxies(variables, daemon)
	args := map[string]*string{}
	for _, kind := range []string{"http", "https", "ftp", "all", "no"} {
		lower, upper := kind+"_proxy", strings.ToUpper(kind)+"_PROXY"
		value := configured[kind+"Proxy"]
		if len(configured) == 0 {
			value = cmp.Or(variables[lower], variables[upper])
			// In a container, the host's loopback address is the container's own.
			if kind != "no" && options.Network != "host" && onLoopback(value) {
				continue
			}
		}
		if value != "" {
			args[lower], args[upper] = &value, &value
		}
	}
	return args
}

// configuredProxies passes over a file that cannot be read, as `docker build` does.
func configuredProxies(variables map[string]string, daemon string) map[string]string {
	folder := cmp.Or(variables["DOCKER_CONFIG"], filepath.Join("/", variables["HOME"], ".docker"))
	var config struct{ Proxies map[string]map[string]string }
	data, err := os.ReadFile(filepath.Join(folder, "config.json"))
	if err != nil || json.Unmarshal(data, &config) != nil {
		return nil
	}
	if proxies, ok := config.Proxies[daemon]; ok {
		return proxies
	}
	return config.Proxies["default"]
}

func onLoopback(proxy string) bool {
	if !strings.Contains(proxy, "://") {
		proxy = "http://" + proxy
	}
	address, err := url.Parse(proxy)
	return err == nil && (address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback())
}
