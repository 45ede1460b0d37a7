# A subscription to the audit logs of some projects' GKE clusters, and an account that can read it.

terraform {
  required_version = ">= 1.9"
  required_providers {
    google = { source = "hashicorp/google", version = "~> 7.0" }
  }
}

locals {
  projects = setunion([var.project], var.other_projects)
  filter   = "resource.type=\"k8s_cluster\" AND protoPayload.serviceName=\"k8s.io\""
}

resource "google_project_iam_audit_config" "this" {
  for_each = { for project in local.projects : project => project if var.turn_on_data_access_logs }
  project  = each.key
  service  = "container.googleapis.com"

  dynamic "audit_log_config" {
    for_each = ["ADMIN_READ", "DATA_READ", "DATA_WRITE"]
    content {
      log_type = audit_log_config.value
    }
  }
}

resource "google_logging_project_exclusion" "this" {
  for_each = { for project in local.projects : project => project if !var.keep_in_cloud_logging }
  project  = each.key
  name     = var.name
  filter   = "${local.filter} AND log_id(\"cloudaudit.googleapis.com/data_access\")"
}

resource "google_pubsub_topic" "this" {
  project = var.project
  name    = var.name
}

resource "google_pubsub_subscription" "this" {
  project              = var.project
  name                 = var.name
  topic                = google_pubsub_topic.this.id
  ack_deadline_seconds = 60

  # By default an idle subscription is deleted after 31 days.
  expiration_policy {
    ttl = ""
  }
}

resource "google_logging_project_sink" "this" {
  for_each               = local.projects
  project                = each.key
  name                   = var.name
  filter                 = local.filter
  destination            = "pubsub.googleapis.com/${google_pubsub_topic.this.id}"
  unique_writer_identity = true

  # A topic drops what no subscription waits for.
  depends_on = [google_pubsub_subscription.this]
}

resource "google_pubsub_topic_iam_member" "sink" {
  for_each = local.projects
  project  = var.project
  topic    = google_pubsub_topic.this.name
  role     = "roles/pubsub.publisher"
  member   = google_logging_project_sink.this[each.key].writer_identity
}

resource "google_service_account" "this" {
  project    = var.project
  account_id = var.name
}

resource "google_service_account_iam_member" "workload" {
  service_account_id = google_service_account.this.name
  role               = "roles/iam.workloadIdentityUser"
  member             = "serviceAccount:${var.project}.svc.id.goog[${var.service_account.namespace}/${var.service_account.name}]"
}

resource "google_pubsub_subscription_iam_member" "reader" {
  project      = var.project
  subscription = google_pubsub_subscription.this.name
  role         = "roles/pubsub.subscriber"
  member       = google_service_account.this.member
}

resource "google_project_iam_member" "scrape" {
  for_each = { for project in local.projects : project => project if var.scrape }
  project  = each.key
  role     = "roles/container.clusterViewer"
  member   = google_service_account.this.member
}
