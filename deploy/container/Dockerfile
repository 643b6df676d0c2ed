# From the repository's root:
#   docker build -f deploy/container/Dockerfile -t gridloom:cpu .
#   docker build -f deploy/container/Dockerfile -t gridloom:cuda --build-arg DEVICE=cuda .

# Any image of Debian 12.
ARG BASE=debian:12-slim
# Any image with /bin/micromamba.
ARG MICROMAMBA=mambaorg/micromamba
ARG DEVICE=cpu

FROM ${MICROMAMBA} AS micromamba

# CPU workers need the compiler at run time too.
FROM ${BASE} AS compilers
COPY --from=micromamba /bin/micromamba /usr/local/bin/
COPY deploy/install-compilers /tmp/
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates \
 && /tmp/install-compilers && rm -r /tmp/install-compilers /var/lib/apt/lists/*

FROM compilers AS toolkit-cpu
RUN mkdir -p /opt/cuda/lib

# CUDA 13 needs a driver from 580 on.
FROM compilers AS toolkit-cuda
COPY deploy/install-cuda /tmp/
RUN apt-get update && apt-get install -y --no-install-recommends python3-pip \
 && /tmp/install-cuda /opt/cuda nvidia-nccl-cu13
ENV PATH=/opt/cuda/bin:$PATH

FROM toolkit-${DEVICE} AS build
ARG DEVICE
# For the built-in sort. Users' kernels are compiled at run time, for the GPU at hand.
ARG CUDA_ARCHITECTURES=all-major
WORKDIR /gridloom
COPY . .
RUN ./dev build -DGRIDLOOM_TESTS=OFF -DGRIDLOOM_CUDA="$([ "$DEVICE" = cuda ] && echo ON || echo OFF)" \
      -DCMAKE_CUDA_ARCHITECTURES="$CUDA_ARCHITECTURES" \
 && ./dev package \
 && python3 -m venv /opt/venv && /opt/venv/bin/pip install --no-cache-dir build/packages/*.whl \
 && rm -f /opt/cuda/lib/*.a

FROM compilers
COPY --from=build /opt/cuda/lib /opt/cuda/lib
COPY --from=build /opt/venv /opt/venv
COPY --from=build /gridloom/build/packages/*.deb /tmp/
# mpirun reaches other pods through sshd. A slim image would drop the examples.
RUN apt-get update \
 && apt-get install -y --no-install-recommends -o 'DPkg::Options::=--path-include=/usr/share/doc/gridloom/*' \
      /tmp/*.deb openssh-server python3 \
 && rm -r /tmp/*.deb /var/lib/apt/lists/* /etc/ssh/ssh_host_* \
 && useradd --create-home --uid 1000 --password '*' gridloom
ENV PATH=/opt/venv/bin:$PATH NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 1000:1000
WORKDIR /home/gridloom
CMD ["gridloomd"]
