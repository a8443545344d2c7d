# On a runner of the reference image: compiles TensorFlow, and leaves the wheel in tfenv-build/dist.
$ErrorActionPreference = 'Stop'

function Invoke-Tfenv {
    tfenv @args
    if ($LASTEXITCODE -ne 0) { throw "tfenv $($args[0]) failed with exit code $LASTEXITCODE" }
}

Invoke-Tfenv verify --prefix $env:TFENV_PREFIX
Invoke-Tfenv doctor --prefix $env:TFENV_PREFIX
Invoke-Tfenv build --prefix $env:TFENV_PREFIX
