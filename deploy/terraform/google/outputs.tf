output "email" {
  description = "The account, which is also its user name in a cluster."
  value       = google_service_account.this.email
}

output "helm_values" {
  description = "Values for the chart."
  value = yamlencode({
    serviceAccount = { annotations = { "iam.gke.io/gcp-service-account" = google_service_account.this.email } }
    sources        = [{ pubsub = "projects/${var.project}/subscriptions/${google_pubsub_subscription.this.name}" }]
  })
}
