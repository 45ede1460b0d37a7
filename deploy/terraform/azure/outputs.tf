output "principal_id" {
  description = "The identity's object ID, which is also its user name in a cluster."
  value       = azurerm_user_assigned_identity.this.principal_id
}

output "helm_values" {
  description = "Values for the chart."
  value = yamlencode({
    serviceAccount = { annotations = { "azure.workload.identity/client-id" = azurerm_user_assigned_identity.this.client_id } }
    sources        = [for account in azurerm_storage_account.this : { bucket = "azblob://${account.name}/${local.container}/" }]
  })
}
