package provider

import (
	"fmt"
	"maps"
	"strings"

	"github.com/berth/berth/internal/config/setting"
)

const routingSection = "provider_routing"

func (t target) isOpenRouter() bool {
	return t.name == openRouter || t.host != nil && t.host.name == openRouter
}

// routing returns the user's wishes for OpenRouter's choice among the hosts of a model, as a request has them.
func (r *Resolver) routing(model string) map[string]any {
	wishes, forModel := map[string]any{}, map[string]any{}
	for _, e := range r.entries.Under(routingSection) {
		if e.Path[1] != "models" {
			wishes[e.Path[1]] = e.Value
		} else if bareModel(e.Path[2]) == bareModel(model) {
			forModel[e.Path[3]] = e.Value
		}
	}
	maps.Copy(wishes, forModel)
	maps.DeleteFunc(wishes, func(_ string, value any) bool {
		list, isList := value.([]any)
		return isList && len(list) == 0
	})
	return wishes
}

// addRouting puts the user's wishes into the requests to OpenRouter, below what extra_body says of the same keys.
func (r *Resolver) addRouting(e *Endpoint) error {
	if !e.target.isOpenRouter() {
		return nil
	}
	if err := need(r.entries.Under(routingSection)); err != nil {
		return err
	}
	if wishes := r.routing(e.Model); len(wishes) > 0 {
		own, _ := e.ExtraBody["provider"].(map[string]any)
		maps.Copy(wishes, own)
		e.setField("provider", wishes)
	}
	return nil
}

// Unenforced returns a sentence for each setting that would limit where a conversation goes, and that has no effect on an endpoint.
func (r *Resolver) Unenforced(e Endpoint) (sentences []string) {
	wishes := r.routing(e.Model)
	restricts := wishes["only"] != nil || wishes["ignore"] != nil || wishes["data_collection"] == "deny" || wishes["zdr"] == true || wishes["max_price"] != nil
	if restricts && !e.target.isOpenRouter() {
		sentences = append(sentences, fmt.Sprintf("%s is sent only to OpenRouter, so it does not restrict %s at %s.", routingSection, e.Model, hostOf(e.BaseURL)))
	}
	if v := e.target.host; v != nil && v.major {
		name := setting.VariableFor(v.name) + "_BASE_URL"
		if value, _ := r.env.FirstVariable(name); r.env.IsInFile(name) && !v.serves(value.Text) {
			sentences = append(sentences, fmt.Sprintf("Berth does not read %s (%s), so requests go to %s; model.base_url sets another address.", name, value.Origin, hostOf(e.BaseURL)))
		}
	}
	return sentences
}

// bareModel is the same for a vendor's name of a model and an aggregator's.
func bareModel(name string) string {
	return strings.ReplaceAll(name[strings.LastIndexByte(name, '/')+1:], ".", "-")
}
