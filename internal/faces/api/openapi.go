package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gobuffalo/flect"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/shopspring/decimal"
	"github.com/spf13/pflag"

	"github.com/kubetoll/kubetoll/internal/faces/ask"
)

const documentName = "openapi.json"

type operation struct {
	OperationID string                `json:"operationId"`
	Summary     string                `json:"summary"`
	Parameters  []parameter           `json:"parameters,omitempty"`
	Security    []map[string][]string `json:"security"`
	Responses   map[string]response   `json:"responses"`
}

type parameter struct {
	Name        string             `json:"name"`
	In          string             `json:"in"`
	Description string             `json:"description"`
	Required    bool               `json:"required,omitempty"`
	Explode     *bool              `json:"explode,omitempty"`
	Schema      *jsonschema.Schema `json:"schema"`
}

type response struct {
	Description string             `json:"description"`
	Headers     map[string]content `json:"headers,omitempty"`
	Content     map[string]content `json:"content"`
}

// content describes a body or a header.
type content struct {
	Description string             `json:"description,omitempty"`
	Schema      *jsonschema.Schema `json:"schema,omitempty"`
}

// Document describes the routes in OpenAPI 3.1. It is made from the table that answers them.
func Document(root string) ([]byte, error) {
	problemSchema, err := schemaOf(reflect.TypeFor[problem]())
	if err != nil {
		return nil, err
	}
	schemas := map[string]*jsonschema.Schema{"Problem": problemSchema}
	paths := map[string]map[string]operation{"/" + documentName: {"get": {
		OperationID: "openapi", Summary: "This document", Security: []map[string][]string{},
		Responses: map[string]response{"200": {Description: "The document.", Content: map[string]content{ask.JSONType: {Schema: &jsonschema.Schema{Type: "object"}}}}},
	}}}
	for _, r := range routes() {
		described, err := r.describe(schemas)
		if err != nil {
			return nil, fmt.Errorf("describe the route %s: %w", r.name, err)
		}
		paths["/"+r.name] = map[string]operation{"get": described}
	}
	type object = map[string]any
	return json.MarshalIndent(object{
		"openapi": "3.1.0",
		"info": object{"title": "kubetoll", "version": "1", "description": "Who pays for a Kubernetes control plane. " +
			"A route's parameters are its command's flags, and its answer is the command's JSON. Amounts of money are decimal strings. " +
			"Fields may be added, and are never renamed or taken away."},
		"servers": []object{{"url": root + Base}},
		"paths":   paths,
		"components": object{"schemas": schemas, "securitySchemes": object{
			"token": object{"type": "http", "scheme": "bearer", "description": "A token from `kubetoll token create`, or a JWT from the sign-on provider."},
		}},
	}, "", "  ")
}

func reference(name string) *jsonschema.Schema {
	return &jsonschema.Schema{Ref: "#/components/schemas/" + name}
}

// describe adds the schema of the route's JSON to schemas.
func (r route) describe(schemas map[string]*jsonschema.Schema) (operation, error) {
	name := flect.Pascalize(r.name)
	answer := response{Description: r.summary + ".", Content: map[string]content{}}
	for _, f := range r.formats {
		mediaType, _, _ := strings.Cut(f.contentType, ";")
		answer.Content[mediaType] = content{}
	}
	shapes, err := r.shapes()
	if err != nil {
		return operation{}, err
	}
	var variants []*jsonschema.Schema
	for _, shape := range shapes {
		schema, err := schemaOf(shape)
		if err != nil {
			return operation{}, err
		}
		if variants = append(variants, schema); r.paged {
			schema.Properties["next"] = &jsonschema.Schema{Type: "string", Description: "The next page's path and parameters, if there is one."}
		}
	}
	if len(variants) > 0 {
		if schemas[name] = variants[0]; len(variants) > 1 {
			schemas[name] = &jsonschema.Schema{AnyOf: variants}
		}
		answer.Content[ask.JSONType] = content{Schema: reference(name)}
	}
	if r.paged {
		answer.Headers = map[string]content{
			"Link":          {"The next page, if there is one.", &jsonschema.Schema{Type: "string"}},
			"X-Total-Count": {"The rows of all pages.", &jsonschema.Schema{Type: "integer"}},
		}
	}
	described := operation{
		OperationID: flect.Camelize(r.name), Summary: r.summary, Parameters: r.parameters().describe(),
		Security: []map[string][]string{{"token": {}}}, Responses: map[string]response{"200": answer},
	}
	for status, meaning := range problemMeanings() {
		if status != http.StatusConflict || r.paged {
			described.Responses[strconv.Itoa(status)] = response{Description: meaning, Content: map[string]content{problemType: {Schema: reference("Problem")}}}
		}
	}
	return described, nil
}

func (p *parameters) describe() (all []parameter) {
	p.VisitAll(func(flag *pflag.Flag) {
		_, usage := pflag.UnquoteUsage(flag)
		value := &jsonschema.Schema{Type: cmp.Or(map[string]string{"int": "integer", "int64": "integer", "float64": "number", "bool": "boolean"}[flag.Value.Type()], "string")}
		for _, choice := range p.Choices[flag.Name] {
			value.Enum = append(value.Enum, choice)
		}
		described := parameter{Name: flag.Name, In: "query", Description: withoutDashes(usage), Required: slices.Contains(p.required, flag.Name), Schema: value}
		if _, isList := flag.Value.(pflag.SliceValue); isList {
			described.Schema = &jsonschema.Schema{Type: "array", Items: value, MaxItems: new(maxValues)}
			described.Explode = new(flag.Value.Type() == "stringArray")
		} else if value.Type != "string" {
			value.Default = json.RawMessage(flag.DefValue)
		} else if flag.DefValue != "" && flag.DefValue != "0s" {
			value.Default = json.RawMessage(strconv.Quote(flag.DefValue))
		}
		all = append(all, described)
	})
	return all
}

func schemaOf(shape reflect.Type) (*jsonschema.Schema, error) {
	if shape.Kind() == reflect.Pointer {
		shape = shape.Elem()
	}
	schema, err := jsonschema.ForType(shape, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[time.Time]():       {Type: "string", Format: "date-time"},
		reflect.TypeFor[json.Number]():     {Type: "number"},
		reflect.TypeFor[json.RawMessage](): {Description: "Any JSON."},
		reflect.TypeFor[decimal.Decimal](): {Type: "string", Pattern: `^-?\d+(\.\d+)?$`},
	}})
	allowNewFields(schema)
	return schema, err
}

// allowNewFields keeps a client that was generated from this release working with the next.
func allowNewFields(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	if more := schema.AdditionalProperties; more != nil && more.Not != nil {
		schema.AdditionalProperties = nil
	}
	for _, inner := range append(slices.Collect(maps.Values(schema.Properties)), schema.Items, schema.AdditionalProperties) {
		allowNewFields(inner)
	}
}
