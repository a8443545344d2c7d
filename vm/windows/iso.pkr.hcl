# What qemu and Hyper-V share: an unattended install from Microsoft's ISO.

variable "iso_url" {
  type        = string
  description = "The path or URL of a Windows Server 2022 ISO."
}

variable "iso_checksum" {
  type        = string
  description = "Its hash, as sha256:HEX."
  validation {
    condition     = can(regex("^sha256:[0-9a-fA-F]{64}$", var.iso_checksum))
    error_message = "Pin the ISO as sha256:HEX."
  }
}

variable "edition" {
  type        = string
  default     = "Windows Server 2022 SERVERSTANDARD"
  description = "The name of an image in the ISO."
  validation {
    # Packer would expand braces and normalise other scripts.
    condition     = can(regex("^[ -z|~]+$", var.edition))
    error_message = "The edition must be printable ASCII with no braces."
  }
}

variable "product_key" {
  type        = string
  default     = ""
  sensitive   = true
  description = "Empty suits the evaluation ISO."
  validation {
    condition     = can(regex("^[A-Za-z0-9-]*$", var.product_key))
    error_message = "A product key has only letters, digits and hyphens."
  }
}

variable "cpus" {
  type    = number
  default = 4
}

variable "memory_mb" {
  type    = number
  default = 8192
}

# Made anew for each build; sysprep clears it. The start meets Windows' rule on kinds of character.
local "password" {
  expression = "Tf-${uuidv4()}"
  sensitive  = true
}

locals {
  answer_file = templatefile("${abspath(path.root)}/autounattend.xml", {
    edition     = replace(replace(replace(var.edition, "&", "&amp;"), "<", "&lt;"), ">", "&gt;")
    product_key = var.product_key
    password    = local.password
    virtio      = local.source == "qemu"
  })

  # The firmware waits a few seconds for a key before it boots the ISO.
  boot_command = [for second in range(15) : "<up><wait>"]

  # It is the last command, as Packer cannot log in once the password is cleared.
  sysprep = "C:\\Windows\\System32\\Sysprep\\Sysprep.exe /generalize /oobe /quiet /shutdown /unattend:C:\\Windows\\Setup\\tfenv-first-boot.xml"
}
