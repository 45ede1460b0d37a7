apiVersion: v2
name: kubetoll
description: Bills a Kubernetes control plane to those who load it
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.28.0-0"
home: https://github.com/kubetoll/kubetoll
keywords: [audit, chargeback, finops]
