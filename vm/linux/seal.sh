#!/bin/sh
# Takes the build's user, keys and identity out of a Linux VM, and shuts it down.
set -eu
payload=/var/tmp/tfenv-payload

# Login shells find the prefix; `tfenv shell` or `tfenv run` enters it.
# shellcheck disable=SC2016
{ cat $payload/settings.sh && echo 'export TFENV_PREFIX="$prefix"; unset prefix accept_licenses'; } >/etc/profile.d/tfenv.sh
rm -rf $payload

userdel --force --remove tfenv-build 2>/dev/null
rm -f /etc/sudoers.d/90-cloud-init-users /etc/ssh/ssh_host_* /etc/shadow-
# The build allowed passwords, in one of two places by the version of cloud-init.
rm -f /etc/ssh/sshd_config.d/50-cloud-init.conf
sed -i 's/^PasswordAuthentication yes/PasswordAuthentication no/' /etc/ssh/sshd_config
cloud-init clean --logs --seed
: >/etc/machine-id

# Discards the deleted blocks, which would otherwise stay in the disk image.
sync
fstrim --all || true
shutdown -P now
