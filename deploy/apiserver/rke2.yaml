# Save as /etc/rancher/rke2/config.yaml.d/50-kubetoll.yaml on each server, with webhook-config's
# files in /etc/kubernetes/kubetoll. The + adds to the lists that other files give.
audit-policy-file: /etc/kubernetes/kubetoll/audit-policy.yaml
kube-apiserver-arg+:
  - audit-webhook-config-file=/etc/kubernetes/kubetoll/webhook.kubeconfig
  - audit-webhook-mode=batch
  - audit-webhook-batch-max-wait=5s
kube-apiserver-extra-mount+:
  - /etc/kubernetes/kubetoll:/etc/kubernetes/kubetoll:ro
