# The default sandbox. BASE may be any Debian from bookworm on.
# Only instructions that the engine's classic builder knows belong here.
ARG BASE=debian:trixie-slim
FROM ${BASE}
USER root

RUN apt-get update --error-on=any \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      bash build-essential ca-certificates curl git git-lfs pkg-config procps ripgrep unzip \
      python3 python3-dev python3-pip python3-venv python-is-python3 \
      nodejs npm \
 && apt-get clean \
 && rm -rf /var/lib/apt/lists/*

# Another base may have a user 1000 already.
RUN mkdir -p /berth/home /workspace \
 && { getent group 1000 || groupadd --gid 1000 berth; } \
 && { getent passwd 1000 || useradd --uid 1000 --gid 1000 --home-dir /berth/home --shell /bin/bash berth; } \
 && chown 1000:1000 /berth/home /workspace

# pip and npm -g install into the home, as the user cannot write anywhere else.
ENV LANG=C.UTF-8 \
    PATH=/berth/home/.local/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    PIP_BREAK_SYSTEM_PACKAGES=1 \
    NPM_CONFIG_PREFIX=/berth/home/.local

USER 1000:1000
WORKDIR /workspace
CMD ["bash"]
