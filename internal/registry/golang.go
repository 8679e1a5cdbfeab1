package registry

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/berth/berth/internal/broker"
)

// Go's defaults.
const (
	goProxy = "https://proxy.golang.org,direct"
	goSumDB = "sum.golang.org"
)

func (u User) readGo(f *Found) {
	root := cmp.Or(u.env["GOROOT"], u.installation("go"))
	saved := u.settings(filepath.Join(root, "go.env"), cmp.Or(u.env["GOENV"], filepath.Join(u.configDir(), "go", "env")))
	proxy, sumDB := cmp.Or(u.env["GOPROXY"], saved["GOPROXY"], goProxy), cmp.Or(u.env["GOSUMDB"], saved["GOSUMDB"], goSumDB)
	f.addGo(proxy, sumDB)
	for _, url := range goProxies(proxy) {
		if !strings.Contains(url, ":/") && strings.Contains(url, "@") { // credentials are found only after a scheme
			proxy = strings.Replace(proxy, url, "https://"+url, 1)
		}
	}
	f.set("GOPROXY", unless(proxy, goProxy))
	f.set("GOSUMDB", unless(sumDB, goSumDB))
}

func goProxies(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == '|' || r == ' ' })
}

func (f *Found) addGo(proxies, sumDB string) {
	urls := goProxies(proxies)
	// GOSUMDB is name[+key] and, unless that name is its host, a URL.
	if fields := strings.Fields(sumDB); len(fields) == 1 {
		name, _, _ := strings.Cut(fields[0], "+")
		urls = append(urls, name)
	} else if len(fields) > 1 {
		urls = append(urls, fields[1])
	}
	for _, url := range urls {
		if strings.Contains(url, ":/") {
			f.add(broker.Files, url)
		} else if strings.ContainsAny(url, ".:/") { // which off and direct do not
			f.add(broker.Files, "https://"+url)
		}
	}
}
