# Storage for the audit logs of some AKS clusters, and an identity that can read them.

terraform {
  required_version = ">= 1.9"
  required_providers {
    azurerm = { source = "hashicorp/azurerm", version = "~> 4.74" }
  }
}

locals {
  location_of = { for key, cluster in var.clusters : key => lower(replace(cluster.location, " ", "")) }
  # Azure Monitor writes only to an account in the cluster's own region, and to a container of this name.
  locations = toset(values(local.location_of))
  container = "insights-logs-kube-audit"
}

resource "azurerm_storage_account" "this" {
  for_each                        = local.locations
  name                            = "kubetoll${substr(sha1("${var.resource_group.id} ${var.name} ${each.key}"), 0, 16)}"
  resource_group_name             = var.resource_group.name
  location                        = each.key
  account_tier                    = "Standard"
  account_replication_type        = "LRS"
  allow_nested_items_to_be_public = false
}

resource "azurerm_storage_container" "this" {
  for_each           = local.locations
  name               = local.container
  storage_account_id = azurerm_storage_account.this[each.key].id
}

resource "azurerm_storage_management_policy" "this" {
  for_each           = local.locations
  storage_account_id = azurerm_storage_account.this[each.key].id

  rule {
    name    = "expire"
    enabled = true
    filters {
      blob_types = ["appendBlob"]
    }
    actions {
      base_blob {
        delete_after_days_since_modification_greater_than = var.retention_days
      }
    }
  }
}

resource "azurerm_monitor_diagnostic_setting" "this" {
  for_each           = var.clusters
  name               = var.name
  target_resource_id = each.value.id
  storage_account_id = azurerm_storage_container.this[local.location_of[each.key]].storage_account_id

  enabled_log {
    category = "kube-audit"
  }
}

resource "azurerm_user_assigned_identity" "this" {
  name                = var.name
  resource_group_name = var.resource_group.name
  location            = var.resource_group.location
}

resource "azurerm_federated_identity_credential" "this" {
  name                      = var.name
  user_assigned_identity_id = azurerm_user_assigned_identity.this.id
  issuer                    = var.oidc_issuer_url
  audience                  = ["api://AzureADTokenExchange"]
  subject                   = "system:serviceaccount:${var.service_account.namespace}:${var.service_account.name}"
}

resource "azurerm_role_assignment" "reader" {
  for_each             = local.locations
  scope                = azurerm_storage_container.this[each.key].id
  role_definition_name = "Storage Blob Data Reader"
  principal_id         = azurerm_user_assigned_identity.this.principal_id
  principal_type       = "ServicePrincipal"
}
