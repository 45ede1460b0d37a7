# kind create cluster --config kind.yaml, in the folder where `webhook-config --out kubetoll-audit` ran.
apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
nodes:
  - role: control-plane
    extraMounts:
      - {hostPath: ./kubetoll-audit, containerPath: /etc/kubernetes/kubetoll, readOnly: true}
    kubeadmConfigPatches:
      # This patch names no apiVersion, so that kind converts it for Kubernetes 1.36 and later.
      - |
        kind: ClusterConfiguration
        apiServer:
          extraArgs:
            audit-policy-file: /etc/kubernetes/kubetoll/audit-policy.yaml
            audit-webhook-config-file: /etc/kubernetes/kubetoll/webhook.kubeconfig
            audit-webhook-mode: batch
            audit-webhook-batch-max-wait: 5s
          extraVolumes:
            - name: kubetoll
              hostPath: /etc/kubernetes/kubetoll
              mountPath: /etc/kubernetes/kubetoll
              pathType: Directory
              readOnly: true
