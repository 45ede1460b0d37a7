package auditsetup

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apiserver/pkg/apis/audit"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	upstream "k8s.io/apiserver/pkg/audit"
	"k8s.io/apiserver/pkg/audit/policy"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/kubetoll/kubetoll/internal/ground/plaintext"
	"github.com/kubetoll/kubetoll/internal/ground/yamltext"
	"github.com/kubetoll/kubetoll/internal/model"
)

// AuditPolicy is a policy as the apiserver's own code loads and applies it. It is not safe for concurrent use.
type AuditPolicy struct {
	Text []byte
	// Ignored names the keys that an apiserver passes over, or is empty. A misspelt condition makes its rule match more.
	Ignored string

	// rules have the policy's omitted stages with their own.
	rules     []audit.PolicyRule
	evaluator upstream.PolicyRuleEvaluator
	caller    user.DefaultInfo
	request   authorizer.AttributesRecord
}

// ReadAuditPolicy loads a file. Its errors name it.
func ReadAuditPolicy(path string) (*AuditPolicy, error) {
	text, err := plaintext.ReadFile(path, 8)
	if err != nil {
		return nil, err
	}
	loaded, err := LoadAuditPolicy(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return loaded, nil
}

// LoadAuditPolicy refuses what an apiserver would not start with.
func LoadAuditPolicy(text []byte) (*AuditPolicy, error) {
	// This says more of a slip in the YAML than the loader does.
	if root, err := yamltext.Parse(text); err != nil {
		return nil, err
	} else if root == nil {
		return nil, errors.New("not an audit policy: it is empty")
	}
	p := &AuditPolicy{Text: text}
	strict := serializer.NewCodecFactory(upstream.Scheme, serializer.EnableStrict).UniversalDecoder()
	decoded, _, err := strict.Decode(text, nil, nil)
	loadable := text
	switch _, isPolicy := decoded.(*audit.Policy); {
	case runtime.IsMissingKind(err), runtime.IsMissingVersion(err), runtime.IsNotRegisteredError(err), err == nil && !isPolicy:
		return nil, errors.New("not an audit policy: it needs apiVersion audit.k8s.io/v1 and kind Policy")
	case runtime.IsStrictDecodingError(err):
		p.Ignored = strings.TrimPrefix(err.Error(), "strict decoding error: ")
		// The loader would log the same in its own format, so it is given what it would keep.
		if loadable, err = runtime.Encode(upstream.Codecs.LegacyCodec(auditv1.SchemeGroupVersion), decoded); err != nil {
			return nil, err
		}
	}
	loaded, err := policy.LoadPolicyFromBytes(loadable)
	if err != nil {
		return nil, fmt.Errorf("an apiserver would refuse this policy: %w", err)
	}
	p.evaluator, p.rules = policy.NewPolicyRuleEvaluator(loaded), loaded.Rules
	return p, nil
}

// Logging says what the policy would log of a request. An apiserver decides that before it impersonates.
func (p *AuditPolicy) Logging(r *model.Request) model.Logging {
	call := r.Call
	p.caller.Name, p.caller.Groups = r.Caller.User, r.Caller.Groups
	p.request = authorizer.AttributesRecord{
		User: &p.caller, Verb: call.Verb, Namespace: r.Namespace, APIGroup: call.Group, APIVersion: call.Version, Resource: call.Resource,
		Subresource: call.Subresource, Name: r.Name, ResourceRequest: call.Resource != "", Path: call.Path,
	}
	if call.Verb == "create" && call.Subresource == "" {
		// The name came from the body, which a policy does not see.
		p.request.Name = ""
	}
	decided := p.evaluator.EvaluatePolicyRule(&p.request)
	logs := func(stage audit.Stage) bool {
		return decided.Level != audit.LevelNone && !slices.Contains(decided.OmitStages, stage)
	}
	return model.Logging{
		Received: logs(audit.StageRequestReceived), Started: logs(audit.StageResponseStarted), Complete: logs(audit.StageResponseComplete),
		RequestBody: decided.Level.GreaterOrEqual(audit.LevelRequest), ResponseBody: decided.Level.GreaterOrEqual(audit.LevelRequestResponse),
		OmitsManagedFields: decided.OmitManagedFields,
	}
}
