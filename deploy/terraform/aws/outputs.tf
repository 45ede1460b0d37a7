output "role_arn" {
  description = "The role."
  value       = aws_iam_role.this.arn
}

output "helm_values" {
  description = "In the account where kubetoll runs: values for the chart."
  value = yamlencode({
    serviceAccount = { annotations = { "eks.amazonaws.com/role-arn" = aws_iam_role.this.arn } }
    sources = concat(
      [{ cloudwatch = { log_groups = local.log_groups, regions = var.regions } }],
      [for role in local.other_roles : { cloudwatch = { log_groups = local.log_groups, regions = var.regions, role = role } }],
      [for url in var.buckets : { bucket = url }],
    )
  })
}
