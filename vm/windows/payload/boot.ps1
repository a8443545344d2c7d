# Runs at each start of a copy of the image. It closes the build's way in, and waits for a
# tfenv-runner.json with which to take one job as a GitHub Actions runner.
$ErrorActionPreference = 'Stop'
. (Join-Path $PSScriptRoot settings.ps1)

$certificate = Get-ChildItem Cert:\LocalMachine\My -ErrorAction Ignore | Where-Object Subject -eq 'CN=tfenv-build'
if ($certificate) {
    Remove-NetFirewallRule -Name tfenv-build -ErrorAction Ignore
    Start-Service WinRM
    Set-Item WSMan:\localhost\Service\Auth\Basic $false
    Get-ChildItem WSMan:\localhost\Listener | Where-Object Keys -contains 'Transport=HTTPS' | Remove-Item -Recurse
    Remove-Item $certificate.PSPath -DeleteKey -ErrorAction Continue
}

$runner = Join-Path $env:SystemDrive actions-runner
if (-not (Test-Path $runner)) { return }

# Windows Setup restarts the machine, and renames it, after the first boot.
$setup = 'HKLM:\SOFTWARE\Microsoft\Windows\CurrentVersion\Setup\State'
while ((Get-ItemProperty $setup).ImageState -ne 'IMAGE_STATE_COMPLETE') { Start-Sleep 10 }

# In this folder, on a CD, or as Azure's custom data.
function Find-Registration {
    $discs = [IO.DriveInfo]::GetDrives() | Where-Object DriveType -eq CDRom | ForEach-Object Name
    $places = @($PSScriptRoot) + @($discs) | Where-Object { $_ } | ForEach-Object { [IO.Path]::Combine($_, 'tfenv-runner.json') }
    @($places) + (Join-Path $env:SystemDrive AzureData/CustomData.bin) |
        Where-Object { (Test-Path -LiteralPath $_) -and (Select-String -LiteralPath $_ -Pattern '"token"' -Quiet) } |
        Select-Object -First 1
}
while (-not ($file = Find-Registration)) { Start-Sleep 10 }
$registration = Get-Content -Raw -Encoding UTF8 -LiteralPath $file | ConvertFrom-Json
Remove-Item -LiteralPath $file -Force -ErrorAction Ignore

# In variables, the token shows in no command line and no log.
$env:ACTIONS_RUNNER_INPUT_URL = $registration.url
$env:ACTIONS_RUNNER_INPUT_TOKEN = $registration.token
$env:ACTIONS_RUNNER_INPUT_LABELS = (@($ImageName) + @($registration.labels) | Where-Object { $_ }) -join ','
& (Join-Path $runner config.cmd) --unattended --ephemeral --replace
if ($LASTEXITCODE -ne 0) { throw "the runner could not register; see $runner\_diag" }
Remove-Item Env:ACTIONS_RUNNER_INPUT_*

& (Join-Path $runner run.cmd)
Stop-Computer -Force
