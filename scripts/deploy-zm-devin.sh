#!/bin/sh
# Installs zero-memory for Devin. Needs Python 3.11 or later. Run it again to upgrade.
set -eu
scripts=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
. "$scripts/../bundles/zm_bundles/deploy-common.sh"
deploy devin "$@"
