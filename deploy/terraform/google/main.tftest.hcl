mock_provider "google" {
  mock_resource "google_service_account" {
    defaults = {
      name   = "projects/shop-1/serviceAccounts/kubetoll@shop-1.iam.gserviceaccount.com"
      member = "serviceAccount:kubetoll@shop-1.iam.gserviceaccount.com"
    }
  }
  mock_resource "google_logging_project_sink" { defaults = { writer_identity = "serviceAccount:sink@example.com" } }
}

run "two_projects" {
  variables {
    project        = "shop-1"
    other_projects = ["lab-22"]
  }

  assert {
    condition     = toset(google_project_iam_audit_config.this["lab-22"].audit_log_config[*].log_type) == toset(["ADMIN_READ", "DATA_READ", "DATA_WRITE"])
    error_message = "A log type is off."
  }

  assert {
    condition     = length(google_pubsub_topic_iam_member.sink) == 2 && length(google_project_iam_member.scrape) + length(google_logging_project_exclusion.this) == 0
    error_message = "A sink cannot publish, or the defaults change more than they must."
  }

  assert {
    condition     = yamldecode(output.helm_values).sources[0].pubsub == "projects/shop-1/subscriptions/kubetoll"
    error_message = "The subscription is misnamed."
  }
}
