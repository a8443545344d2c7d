# Installs tfenv from a release of REPOSITORY, and then provisions MANIFEST if one is given:
#   & ([scriptblock]::Create((irm REPOSITORY/releases/latest/download/install.ps1))) REPOSITORY [MANIFEST [OPTION...]]
# TFENV_VERSION names a release's tag, TFENV_SHA256 pins the binary, and TFENV_INSTALL_DIR is where it goes.
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'

if (-not $args) { throw 'No repository is named. Pass its address, such as https://HOST/OWNER/NAME.' }
$provision = @($args | Select-Object -Skip 1)
$release = $args[0].TrimEnd('/') + $(if ($env:TFENV_VERSION) { "/releases/download/$env:TFENV_VERSION" } else { '/releases/latest/download' })
$expected = $env:TFENV_SHA256
if (-not $expected -and $release -notmatch '^(https://|http://127\.0\.0\.1:\d+/)') {
    throw 'Without HTTPS, anyone on the way could choose the binary and its hash. Use an HTTPS address, or set TFENV_SHA256.'
}
$asset, $program = if ($env:OS -eq 'Windows_NT') { 'tfenv-windows-x86_64.exe', 'tfenv.exe' } else { 'tfenv-linux-x86_64', 'tfenv' }

$folder = if ($env:TFENV_INSTALL_DIR) { $env:TFENV_INSTALL_DIR } else { Join-Path $HOME .local/bin }
$folder = [IO.Directory]::CreateDirectory($ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($folder)).FullName
function Get-Asset($Name) { , (Invoke-WebRequest -UseBasicParsing "$release/$Name").RawContentStream.ToArray() }
if (-not $expected) {
    $expected = [regex]::Match([Text.Encoding]::ASCII.GetString((Get-Asset SHA256SUMS)), "(?m)^(\w{64}) [ *]$asset\r?$").Groups[1].Value
}
$bytes = Get-Asset $asset
$found = (Get-FileHash -InputStream ([IO.MemoryStream]::new($bytes)) -Algorithm SHA256).Hash
if ($found -ne $expected) { throw "$asset has the SHA-256 $found, not '$expected'. Do not trust this copy; nothing was installed." }

$tfenv = Join-Path $folder $program
[IO.File]::WriteAllBytes("$tfenv.new", $bytes)
if ($program -eq 'tfenv') { chmod 755 "$tfenv.new" }
Move-Item -LiteralPath "$tfenv.new" -Destination $tfenv -Force
Write-Host "Installed $tfenv"
if ($env:PATH.Split([IO.Path]::PathSeparator) -notcontains $folder) {
    $env:PATH = $folder + [IO.Path]::PathSeparator + $env:PATH
    Write-Host "$folder is on PATH in this window; add it to your own PATH to keep it"
}
if ($provision) {
    & $tfenv provision @provision
    if ($LASTEXITCODE -ne 0) { throw "tfenv provision failed with exit code $LASTEXITCODE." }
}
