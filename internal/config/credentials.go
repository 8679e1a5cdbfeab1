package config

import (
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
	"gopkg.in/yaml.v3"

	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/config/setting"
)

// A Credential is a header that the host adds to a sandbox's requests to Host.
type Credential struct{ Host, Header, Value string }

var (
	credentialFields = []string{"host", "header", "value"}
	// framingHeaders say where a request goes and where it ends, so no credential may replace them.
	framingHeaders = []string{"host", "connection", "upgrade", "content-length", "transfer-encoding", "accept-encoding"}
)

// credentialItems also takes a single credential for a list.
func credentialItems(n *yaml.Node) []*yaml.Node {
	if n.Kind != yaml.SequenceNode {
		return []*yaml.Node{n}
	}
	return slices.DeleteFunc(slices.Clone(n.Content), file.IsUnset)
}

// convertCredentials quotes nothing in its errors, since a mistake can put the secret in any field.
func (l *layer) convertCredentials(n *yaml.Node) (any, error) {
	values := []any{}
	for i, item := range credentialItems(n) {
		credential, err := l.convertCredential(item)
		if err != nil {
			return nil, fmt.Errorf("entry %d: %w", i+1, err)
		}
		values = append(values, credential)
	}
	return values, nil
}

func (l *layer) convertCredential(n *yaml.Node) (map[string]any, error) {
	if n.Kind != yaml.MappingNode {
		return nil, errors.New("it has no host, header and value")
	}
	for key := range file.Pairs(n) {
		if !slices.Contains(credentialFields, key.Value) {
			return nil, errors.New("it has another key than host, header and value")
		}
	}
	fields := map[string]string{}
	for _, name := range credentialFields {
		_, written := file.Member(n, name)
		if written == nil || written.Kind != yaml.ScalarNode || file.IsUnset(written) {
			return nil, fmt.Errorf("it has no text as its %s", name)
		}
		text, err := l.env.expand(written.Value, &l.budget)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		fields[name] = strings.TrimSpace(text)
	}
	host, header, value := fields["host"], fields["header"], fields["value"]
	switch _, isHost := setting.Hosts.Parse(host); {
	case !isHost:
		return nil, errors.New("its host is not host, *.domain or host:port, without a scheme or a path")
	case !httpguts.ValidHeaderFieldName(header) || slices.Contains(framingHeaders, strings.ToLower(header)):
		return nil, errors.New("its header is not the name of one that can be added")
	case value == "" || !httpguts.ValidHeaderFieldValue(value):
		return nil, errors.New("its value is empty, or has more than one line")
	case strings.ContainsRune(value, '\u00a0'):
		return nil, errors.New("its value has a no-break space, where a plain space belongs")
	}
	return map[string]any{"host": host, "header": header, "value": value}, nil
}

// withReferences returns credentials, which have been checked, with a reference in place of each value that is
// written out. It also returns the variables that those refer to, whose names begin with prefix.
func withReferences(n *yaml.Node, prefix string) (list *yaml.Node, variables map[string]string) {
	list = &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	variables = map[string]string{}
	for _, item := range credentialItems(n) {
		_, host := file.Member(item, "host")
		_, header := file.Member(item, "header")
		_, value := file.Member(item, "value")
		if !hasReference(value.Value) {
			name := fmt.Sprintf("%s_%08X", prefix, crc32.ChecksumIEEE([]byte(host.Value+" "+header.Value)))
			variables[name] = value.Value
			value = file.Scalar("${" + name + "}")
		}
		fields := []*yaml.Node{file.Scalar("host"), host, file.Scalar("header"), header, file.Scalar("value"), value}
		list.Content = append(list.Content, &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle, Content: fields})
	}
	return list, variables
}
