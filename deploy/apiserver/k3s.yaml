# Save as /etc/rancher/k3s/config.yaml.d/50-kubetoll.yaml on each server, with webhook-config's
# files in /etc/kubernetes/kubetoll. The + adds to the arguments that other files give.
kube-apiserver-arg+:
  - audit-policy-file=/etc/kubernetes/kubetoll/audit-policy.yaml
  - audit-webhook-config-file=/etc/kubernetes/kubetoll/webhook.kubeconfig
  - audit-webhook-mode=batch
  - audit-webhook-batch-max-wait=5s
