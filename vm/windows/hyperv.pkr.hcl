variable "switch_name" {
  type        = string
  description = "A virtual switch that gives the VM an address and reaches the vendors' sites."
}

locals {
  source = "hyperv-iso"
}

source "hyperv-iso" "image" {
  iso_url      = var.iso_url
  iso_checksum = var.iso_checksum
  boot_wait    = "1s"
  boot_command = local.boot_command
  cd_content   = { "autounattend.xml" = local.answer_file }
  cd_files     = ["${path.root}/enable-winrm.ps1"]

  generation        = 2
  first_boot_device = "DVD"
  cpus              = var.cpus
  memory            = var.memory_mb
  disk_size         = var.disk_gb * 1024
  switch_name       = var.switch_name
  headless          = true
  output_directory  = "${path.root}/output"
  vm_name           = local.name

  communicator     = "winrm"
  winrm_username   = "Administrator"
  winrm_password   = local.password
  winrm_use_ssl    = true
  winrm_insecure   = true
  winrm_timeout    = "2h"
  shutdown_timeout = "30m"
  shutdown_command = local.sysprep
}
