# Merge this into your ClusterConfiguration (kubeadm 1.31 or later).
# Each control-plane node needs webhook-config's files in /etc/kubernetes/kubetoll.
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
apiServer:
  extraArgs:
    - {name: audit-policy-file, value: /etc/kubernetes/kubetoll/audit-policy.yaml}
    - {name: audit-webhook-config-file, value: /etc/kubernetes/kubetoll/webhook.kubeconfig}
    - {name: audit-webhook-mode, value: batch}
    - {name: audit-webhook-batch-max-wait, value: 5s}
  extraVolumes:
    - name: kubetoll
      hostPath: /etc/kubernetes/kubetoll
      mountPath: /etc/kubernetes/kubetoll
      pathType: Directory
      readOnly: true
