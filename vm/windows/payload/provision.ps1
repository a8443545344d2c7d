# Installs the locked toolchain, proves it and records it. Every Windows target runs this.
$ErrorActionPreference = 'Stop'
. (Join-Path $PSScriptRoot settings.ps1)

$folder = (New-Item -ItemType Directory -Force (Join-Path $env:ProgramFiles tfenv)).FullName
Copy-Item -LiteralPath (Join-Path $PSScriptRoot tfenv.exe) $folder

function Invoke-Tfenv {
    # Over WinRM, Windows PowerShell takes a line on stderr, such as progress, for an error.
    $ErrorActionPreference = 'Continue'
    $global:LASTEXITCODE = -1
    & (Join-Path $folder tfenv.exe) @args 2>&1 | ForEach-Object { "$_" }
    if ($global:LASTEXITCODE -ne 0) { throw "tfenv $($args[0]) failed with exit code $global:LASTEXITCODE" }
}

$env:TFENV_CACHE_DIR = Join-Path $PSScriptRoot cache
$manifest = Join-Path $PSScriptRoot manifest.toml
Invoke-Tfenv provision $manifest --locked --prefix $Prefix @AcceptLicenses
Invoke-Tfenv verify --prefix $Prefix
Invoke-Tfenv doctor --prefix $Prefix
Invoke-Tfenv sbom $manifest --locked --output (Join-Path $folder sbom.cdx.json)
