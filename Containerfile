# SPDX-License-Identifier: BSD-3-Clause
# trapsim for macOS and Windows; see docs/how-to/installing.md.
FROM debian:12

COPY configs/host-packages.txt /tmp/
RUN apt-get update \
    && grep -v '^#' /tmp/host-packages.txt \
    | DEBIAN_FRONTEND=noninteractive xargs apt-get install --yes --no-install-recommends \
    && { [ "$(uname -m)" = x86_64 ] || apt-get install --yes libc6-dev-amd64-cross; }

COPY . /usr/src/trapsim
RUN python3 -m venv /opt/trapsim && /opt/trapsim/bin/pip install --no-cache-dir /usr/src/trapsim
ENV PATH=/opt/trapsim/bin:$PATH TRAPSIM_CACHE=/var/cache/trapsim LANG=C.UTF-8

# One short run an ISA builds everything. The trees that they built in are of no use after that.
RUN trapsim run --system kvm --workload stat --set workload.percent=1 --out /tmp/arm \
    && trapsim run --system kvm-shadow --workload stat --set workload.percent=1 --out /tmp/x86 \
    && rm -r /tmp/arm /tmp/x86 "$TRAPSIM_CACHE/work"

WORKDIR /data
ENTRYPOINT ["trapsim"]
CMD ["--help"]
