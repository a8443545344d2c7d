# On real Windows: the tests that need no network and no extra tool.
$ErrorActionPreference = 'Stop'
Set-Location (Join-Path $PSScriptRoot ..)
cargo test --locked --no-fail-fast
exit $LASTEXITCODE
