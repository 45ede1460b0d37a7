# The configuration of the compose stack; see docs/configuration.md.
# After a change: docker compose restart worker console
currency: USD
timezone: UTC
# clusters:
#   prod:
#     bill: {per_hour: "0.60"}
#     kubeconfig: prod.kubeconfig   # in this folder, readable by user 65532
