# Lets Packer in, over TLS. boot.ps1 closes this again when a copy of the image first starts.
$ErrorActionPreference = 'Stop'

Set-Service WinRM -StartupType Automatic
Start-Service WinRM
$certificate = New-SelfSignedCertificate -DnsName tfenv-build -CertStoreLocation Cert:\LocalMachine\My
New-Item WSMan:\localhost\Listener -Transport HTTPS -Address * -CertificateThumbPrint $certificate.Thumbprint -Force | Out-Null
Set-Item WSMan:\localhost\Service\Auth\Basic $true
Set-Item WSMan:\localhost\MaxTimeoutms 1800000
New-NetFirewallRule -Name tfenv-build -DisplayName tfenv-build -Protocol TCP -LocalPort 5986 -Profile Any | Out-Null
