package githublab

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// version is that of the Enterprise Server whose description is used.
const version = "3.19"

// The files of the descriptions, as the package @octokit/openapi names them.
const (
	DotCom     = "api.github.com.json"
	Enterprise = "ghes-" + version + ".json"
)

func descriptionPath(file string) string {
	return filepath.Join(cmp.Or(os.Getenv("TEST_GITHUB_API"), "/opt/berth-github-api"), file)
}

// DescriptionMissing returns why [Load] cannot work here, or nil.
func DescriptionMissing() error {
	for _, file := range []string{DotCom, Enterprise} {
		if _, err := os.Stat(descriptionPath(file)); err != nil {
			return fmt.Errorf("the description of GitHub's API is not installed: %w", err)
		}
	}
	return nil
}

// A Description is GitHub's own account of its REST API, in OpenAPI 3.0.
type Description struct{ root object }

// Load reads a description from the folder that TEST_GITHUB_API names, or else from where .ci/run installs it.
func Load(file string) (*Description, error) {
	text, err := os.ReadFile(descriptionPath(file))
	if err != nil {
		return nil, err
	}
	d := &Description{}
	return d, json.Unmarshal(text, &d.root)
}

// at follows keys from a node, and the references on the way. It returns nil where there is nothing.
func (d *Description) at(node any, keys ...string) object {
	found, _ := node.(object)
	if reference, ok := found["$ref"].(string); ok {
		found = d.at(d.root, strings.Split(reference, "/")[1:]...)
	}
	if len(keys) == 0 || found == nil {
		return found
	}
	return d.at(found[keys[0]], keys[1:]...)
}

// Check returns how an exchange departs from the description. It is stricter than OpenAPI on fields that the description
// does not name. An answer may lack fields, since the stand-in gives only those that Berth reads.
func (d *Description) Check(e Exchange) error {
	name := e.Method + " " + e.Route
	operation := d.at(d.root, "paths", e.Route, strings.ToLower(e.Method))
	if operation == nil {
		return fmt.Errorf("%s is no operation", name)
	}
	var problems []error
	for key, values := range e.Query {
		problems = append(problems, d.checkParameter(operation, name+"?"+key, key, values[0]))
	}
	if len(e.Request) > 0 {
		problems = append(problems, d.checkBody(d.at(operation, "requestBody"), name+": request", e.Request, true))
	}
	if e.Status != http.StatusUnauthorized { // which the description leaves out of most operations
		problems = append(problems, d.checkBody(d.at(operation, "responses", strconv.Itoa(e.Status)), fmt.Sprint(name, ": ", e.Status), e.Response, false))
	}
	return errors.Join(problems...)
}

func (d *Description) checkParameter(operation object, place, key, text string) error {
	parameters, _ := operation["parameters"].([]any)
	for _, parameter := range parameters {
		if p := d.at(parameter); p["name"] == key && p["in"] == "query" {
			var value any = text
			if number, err := strconv.Atoi(text); err == nil {
				value = float64(number)
			}
			return d.checkValue(d.at(p, "schema"), place, value, true)
		}
	}
	return fmt.Errorf("%s is not described", place)
}

func (d *Description) checkBody(body object, place string, text []byte, whole bool) error {
	var value any
	if err := json.Unmarshal(text, &value); err != nil {
		return fmt.Errorf("%s: %w", place, err)
	}
	return d.checkValue(d.at(body, "content", "application/json", "schema"), place, value, whole)
}

// kinds has the kind of Go value that each of OpenAPI's types is read into.
var kinds = map[any]reflect.Kind{
	"string": reflect.String, "boolean": reflect.Bool, "integer": reflect.Float64, "number": reflect.Float64, "array": reflect.Slice, "object": reflect.Map,
}

// checkValue holds a value against a schema. With whole, an object must have its required fields.
func (d *Description) checkValue(schema object, place string, value any, whole bool) error {
	if schema == nil {
		return fmt.Errorf("%s is not described", place)
	}
	if kind, known := kinds[schema["type"]]; !known || kind != reflect.ValueOf(value).Kind() {
		return fmt.Errorf("%s is not of the type %v", place, schema["type"])
	}
	if choices, ok := schema["enum"].([]any); ok && !slices.Contains(choices, value) {
		return fmt.Errorf("%s is none of %v", place, choices)
	}
	var problems []error
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			problems = append(problems, d.checkValue(d.at(schema, "items"), place+"[]", item, whole))
		}
	case object:
		for key, field := range value {
			problems = append(problems, d.checkValue(d.at(schema, "properties", key), place+"."+key, field, whole))
		}
		required, _ := schema["required"].([]any)
		for _, key := range required {
			if whole && value[fmt.Sprint(key)] == nil {
				problems = append(problems, fmt.Errorf("%s lacks %v", place, key))
			}
		}
	}
	return errors.Join(problems...)
}
