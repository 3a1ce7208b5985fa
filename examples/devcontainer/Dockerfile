FROM rust:1.95-trixie AS build
# The git URL of checkjail's source.
ARG CHECKJAIL_URL
RUN cargo install --locked --root /opt/checkjail --git "${CHECKJAIL_URL:?set CHECKJAIL_URL}" checkjail

FROM debian:trixie
# Add your project's toolchain and your agent here.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --shell /bin/bash dev
COPY --from=build /opt/checkjail/bin/checkjail /usr/local/bin/
