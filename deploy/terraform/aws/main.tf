# A role that can read the audit logs of an account's EKS clusters.

terraform {
  required_version = ">= 1.9"
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.0" }
  }
}

data "aws_caller_identity" "this" {}

data "aws_partition" "this" {}

locals {
  arn         = "arn:${data.aws_partition.this.partition}"
  log_groups  = "/aws/eks/*/cluster"
  groups_in   = [for region in var.regions : "${local.arn}:logs:${region}:${data.aws_caller_identity.this.account_id}:log-group"]
  other_roles = [for account in var.other_accounts : "${local.arn}:iam::${account}:role/${var.name}"]
  buckets     = [for url in var.buckets : regex("^s3://(?P<name>[^/]+)/(?P<prefix>.*)$", url)]

  trust = concat(
    [for arn in compact([var.reader_role_arn]) : { Action = "sts:AssumeRole", Principal = { AWS = arn } }],
    [for arn in compact([var.oidc_provider_arn]) : {
      Action    = "sts:AssumeRoleWithWebIdentity"
      Principal = { Federated = arn }
      Condition = { StringEquals = {
        "${split(":oidc-provider/", arn)[1]}:sub" = "system:serviceaccount:${var.service_account.namespace}:${var.service_account.name}"
        "${split(":oidc-provider/", arn)[1]}:aud" = "sts.amazonaws.com"
      } }
    }],
  )

  rights = concat(
    [
      # A listing cannot be narrowed to some groups. It shows their names, and no event.
      { Action = "logs:DescribeLogGroups", Resource = "*" },
      { Action = "logs:FilterLogEvents", Resource = [for groups in local.groups_in : "${groups}:${local.log_groups}:*"] },
    ],
    [for role in local.other_roles : { Action = "sts:AssumeRole", Resource = role }],
    [for b in local.buckets : { Action = "s3:GetObject", Resource = "${local.arn}:s3:::${b.name}/${b.prefix}*" }],
    [for b in local.buckets : { Action = "s3:ListBucket", Resource = "${local.arn}:s3:::${b.name}" } if b.prefix == ""],
    [for b in local.buckets : {
      Action = "s3:ListBucket", Resource = "${local.arn}:s3:::${b.name}", Condition = { StringLike = { "s3:prefix" = "${b.prefix}*" } }
    } if b.prefix != ""],
  )
}

resource "aws_iam_role" "this" {
  name               = var.name
  assume_role_policy = jsonencode({ Version = "2012-10-17", Statement = [for s in local.trust : merge(s, { Effect = "Allow" })] })
}

resource "aws_iam_role_policy" "this" {
  name   = "read-audit-logs"
  role   = aws_iam_role.this.name
  policy = jsonencode({ Version = "2012-10-17", Statement = [for s in local.rights : merge(s, { Effect = "Allow" })] })
}

resource "aws_eks_access_entry" "this" {
  for_each          = var.scraped_clusters
  cluster_name      = each.key
  principal_arn     = aws_iam_role.this.arn
  kubernetes_groups = ["kubetoll"]
}
