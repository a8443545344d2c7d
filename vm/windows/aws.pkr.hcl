# Credentials come from the AWS SDK's usual variables and files.

variable "region" {
  type = string
}

variable "base_ami" {
  type        = string
  description = "The id of a Windows_Server-2022-English-Full-Base AMI in that region."
}

variable "instance_type" {
  type    = string
  default = "m6i.xlarge"
}

locals {
  source = "amazon-ebs"
}

source "amazon-ebs" "image" {
  region        = var.region
  source_ami    = var.base_ami
  instance_type = var.instance_type
  ami_name      = local.dated_name
  user_data     = "<powershell>\n${file("${abspath(path.root)}/enable-winrm.ps1")}</powershell>"

  launch_block_device_mappings {
    device_name           = "/dev/sda1"
    volume_size           = var.disk_gb
    volume_type           = "gp3"
    delete_on_termination = true
  }

  # EC2 makes up the password.
  communicator   = "winrm"
  winrm_username = "Administrator"
  winrm_use_ssl  = true
  winrm_insecure = true
  winrm_timeout  = "30m"

  temporary_security_group_source_public_ip = true

  # Sysprep shuts it down. An image of this size takes longer than Packer waits by default.
  disable_stop_instance = true
  aws_polling {
    delay_seconds = 30
    max_attempts  = 240
  }
}
