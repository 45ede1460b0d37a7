variable "name" {
  description = "The name of the identity and of the diagnostic settings."
  type        = string
  default     = "kubetoll"
}

variable "resource_group" {
  description = "The group that gets the identity and the storage accounts."
  type        = object({ id = string, name = string, location = string })
}

variable "clusters" {
  description = "The AKS clusters to read, under any keys. An azurerm_kubernetes_cluster will do as a value."
  type        = map(object({ id = string, location = string }))
}

variable "oidc_issuer_url" {
  description = "The issuer of the cluster in which kubetoll runs."
  type        = string
}

variable "service_account" {
  description = "The chart's service account."
  type        = object({ namespace = string, name = string })
  default     = { namespace = "kubetoll", name = "kubetoll" }
}

variable "retention_days" {
  description = "How long a blob is kept, and so how long kubetoll may be down."
  type        = number
  default     = 14
}
