mock_provider "azurerm" {
  mock_resource "azurerm_storage_account" {
    defaults = { id = "/subscriptions/ab12/resourceGroups/rg/providers/Microsoft.Storage/storageAccounts/audit" }
  }
  mock_resource "azurerm_storage_container" {
    defaults = { id = "/subscriptions/ab12/resourceGroups/rg/providers/Microsoft.Storage/storageAccounts/audit/blobServices/default/containers/logs" }
  }
  mock_resource "azurerm_user_assigned_identity" {
    defaults = { id = "/subscriptions/ab12/resourceGroups/rg/providers/Microsoft.ManagedIdentity/userAssignedIdentities/kubetoll" }
  }
}

run "three_clusters_in_two_regions" {
  variables {
    resource_group  = { id = "/subscriptions/ab12/resourceGroups/rg", name = "rg", location = "westeurope" }
    oidc_issuer_url = "https://oidc.example.com/"
    clusters = { for name, location in { a = "West Europe", b = "westeurope", c = "eastus" } : name => {
      id = "/subscriptions/ab12/resourceGroups/rg/providers/Microsoft.ContainerService/managedClusters/${name}", location = location
    } }
  }

  assert {
    condition     = length(azurerm_monitor_diagnostic_setting.this) == 3 && length(distinct(yamldecode(output.helm_values).sources)) == 2
    error_message = "Each cluster needs a setting, and each region one source."
  }

  assert {
    condition     = strcontains(azurerm_role_assignment.reader["eastus"].scope, "/containers/")
    error_message = "The identity can read more than the audit logs."
  }
}
