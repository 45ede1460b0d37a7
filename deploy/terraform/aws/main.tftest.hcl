mock_provider "aws" {
  mock_data "aws_caller_identity" { defaults = { account_id = "111111111111" } }
  mock_data "aws_partition" { defaults = { partition = "aws" } }
  mock_resource "aws_iam_role" { defaults = { arn = "arn:aws:iam::111111111111:role/kubetoll" } }
}

variables {
  regions = ["us-east-1", "eu-west-1"]
}

run "where_kubetoll_runs" {
  variables {
    oidc_provider_arn = "arn:aws:iam::111111111111:oidc-provider/oidc.example.com/id/A1"
    other_accounts    = ["222222222222"]
    buckets           = ["s3://audit/lab/", "s3://whole/"]
    scraped_clusters  = ["prod"]
  }

  assert {
    condition = toset([for s in jsondecode(aws_iam_role_policy.this.policy).Statement : s.Action]) == toset(
      ["logs:DescribeLogGroups", "logs:FilterLogEvents", "sts:AssumeRole", "s3:GetObject", "s3:ListBucket"]
    )
    error_message = "The role has other rights than kubetoll uses."
  }

  assert {
    condition     = jsondecode(aws_iam_role.this.assume_role_policy).Statement[0].Condition.StringEquals["oidc.example.com/id/A1:sub"] == "system:serviceaccount:kubetoll:kubetoll"
    error_message = "Another service account could take the role."
  }

  assert {
    condition     = yamldecode(output.helm_values).sources[1].cloudwatch.role == "arn:aws:iam::222222222222:role/kubetoll"
    error_message = "The other account is not read."
  }
}

run "in_another_account" {
  variables {
    reader_role_arn = "arn:aws:iam::333333333333:role/kubetoll"
  }

  assert {
    condition     = [for s in jsondecode(aws_iam_role.this.assume_role_policy).Statement : s.Principal.AWS] == [var.reader_role_arn]
    error_message = "Another than the reader could take the role."
  }
}

run "with_nobody_to_trust" {
  command         = plan
  expect_failures = [var.oidc_provider_arn]
}
