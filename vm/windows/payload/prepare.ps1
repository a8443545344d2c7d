# What only an administrator can do for a VM. None of it touches the prefix.
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
. (Join-Path $PSScriptRoot settings.ps1)
$runner = Join-Path $env:SystemDrive actions-runner

function Get-PinnedFile($Url, $Sha256, $Name) {
    if (-not $Sha256) { throw "$Url has no SHA-256; set the Packer variable for it" }
    $file = Join-Path $PSScriptRoot $Name
    Invoke-WebRequest -UseBasicParsing -Uri $Url -OutFile $file
    $found = (Get-FileHash -LiteralPath $file -Algorithm SHA256).Hash
    if ($found -ne $Sha256) { throw "$Url has the SHA-256 $found, not the pinned $Sha256" }
    $file
}

$system = 'HKLM:\SYSTEM\CurrentControlSet\Control'
Set-ItemProperty "$system\FileSystem" -Name LongPathsEnabled -Value 1
$megabytes = [int]$env:PAGE_FILE_GB * 1024
Set-ItemProperty "$system\Session Manager\Memory Management" -Name PagingFiles -Value ([string[]]"C:\pagefile.sys $megabytes $megabytes")

# A cloud's base image may have a partition that is smaller than the disk.
$largest = (Get-PartitionSupportedSize -DriveLetter C).SizeMax
if ($largest - (Get-Partition -DriveLetter C).Size -gt 1GB) { Resize-Partition -DriveLetter C -Size $largest }

Add-MpPreference -ExclusionPath $Prefix, $OutputRoot, $runner, $PSScriptRoot

$machine = "$system\Session Manager\Environment"
Set-ItemProperty $machine -Name TFENV_PREFIX -Value $Prefix
$path = (Get-ItemProperty $machine).Path
Set-ItemProperty $machine -Name Path -Value "$path;$(Join-Path $env:ProgramFiles tfenv)"

if ($env:NVIDIA_DRIVER_URL) {
    $installer = Get-PinnedFile $env:NVIDIA_DRIVER_URL $env:NVIDIA_DRIVER_SHA256 driver.exe
    $code = (Start-Process $installer -ArgumentList '-s', '-noreboot' -Wait -PassThru).ExitCode
    # 1 asks for a restart, which comes next.
    if ($code -notin 0, 1) { throw "NVIDIA's installer failed with exit code $code; it needs a GPU in the VM" }
}

if ($env:RUNNER_VERSION) {
    $version = $env:RUNNER_VERSION
    $url = "https://github.com/actions/runner/releases/download/v$version/actions-runner-win-x64-$version.zip"
    Expand-Archive -LiteralPath (Get-PinnedFile $url $env:RUNNER_SHA256 runner.zip) $runner
}
