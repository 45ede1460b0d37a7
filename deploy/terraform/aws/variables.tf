variable "name" {
  description = "The role's name. Use the same in every account."
  type        = string
  default     = "kubetoll"
}

variable "regions" {
  description = "The regions whose EKS audit logs are read."
  type        = list(string)

  validation {
    condition     = length(var.regions) > 0
    error_message = "Name at least one region."
  }
}

variable "oidc_provider_arn" {
  description = "In the account where kubetoll runs: the IAM OIDC provider of its cluster."
  type        = string
  default     = null

  validation {
    condition     = (var.oidc_provider_arn == null) != (var.reader_role_arn == null)
    error_message = "Give either oidc_provider_arn, where kubetoll runs, or reader_role_arn, in another account."
  }
}

variable "other_accounts" {
  description = "In the account where kubetoll runs: the IDs of the other accounts that have this module, for the same regions."
  type        = list(string)
  default     = []
}

variable "reader_role_arn" {
  description = "In another account: the role_arn of the account where kubetoll runs."
  type        = string
  default     = null
}

variable "service_account" {
  description = "The chart's service account."
  type        = object({ namespace = string, name = string })
  default     = { namespace = "kubetoll", name = "kubetoll" }
}

variable "buckets" {
  description = "S3 prefixes that the role may read too, as s3://BUCKET/PREFIX."
  type        = list(string)
  default     = []

  validation {
    condition     = alltrue([for url in var.buckets : can(regex("^s3://[^/*]+/[^*]*$", url))])
    error_message = "Write each as s3://BUCKET/ or s3://BUCKET/PREFIX."
  }
}

variable "scraped_clusters" {
  description = "Clusters in the provider's region where the role joins the Kubernetes group kubetoll, for metrics and labels."
  type        = set(string)
  default     = []
}
