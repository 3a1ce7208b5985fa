# A Debian machine with checkjail, for Lima on macOS. docs/install.md says how to start it.
minimumLimaVersion: 2.0.0

base:
  - template:_images/debian-13

# No folder of the Mac is shared, because no test has run a jail on a shared file system.
# Clone your project inside the machine.
mounts: []

containerd:
  system: false
  user: false

param:
  # The git URL of checkjail's source.
  url: ""

# Lima runs these at every start.
provision:
  - mode: system
    script: |
      #!/bin/sh
      set -eu
      if command -v rustup; then exit 0; fi
      export DEBIAN_FRONTEND=noninteractive
      apt-get update
      apt-get install --yes build-essential git rustup
  - mode: user
    script: |
      #!/bin/sh
      set -eu
      if [ -x "$HOME/.local/bin/checkjail" ]; then exit 0; fi
      rustup toolchain install 1.95 --profile minimal --no-self-update
      rustup run 1.95 cargo install --locked --root "$HOME/.local" \
        --git "${PARAM_url:?give the parameter url}" checkjail

# Lima repeats a probe until it passes.
probes:
  - description: checkjail is installed
    script: |
      #!/bin/sh
      test -x "$HOME/.local/bin/checkjail"
    hint: See /var/log/cloud-init-output.log in the machine.

message: Run `limactl shell {{.Name}}`, and then `checkjail doctor`.
