variable "name" {
  description = "The name of the service account, the sinks, the topic and the subscription."
  type        = string
  default     = "kubetoll"
}

variable "project" {
  description = "The project of the cluster in which kubetoll runs. It gets the topic."
  type        = string
}

variable "other_projects" {
  description = "More projects whose GKE clusters are read."
  type        = set(string)
  default     = []
}

variable "service_account" {
  description = "The chart's service account."
  type        = object({ namespace = string, name = string })
  default     = { namespace = "kubetoll", name = "kubetoll" }
}

variable "turn_on_data_access_logs" {
  description = "Log reads and status updates. This replaces a project's own audit configuration of container.googleapis.com."
  type        = bool
  default     = true
}

variable "keep_in_cloud_logging" {
  description = "Also store those logs in the _Default bucket, at Cloud Logging's price. False leaves them to kubetoll alone."
  type        = bool
  default     = true
}

variable "scrape" {
  description = "Let the account sign in to the clusters, for metrics and labels."
  type        = bool
  default     = false
}
