# From the repository root: docker build -f docker/gpu.Dockerfile -t mbtibench:gpu .
# The wheels bring CUDA 13 with them. The host needs driver 580 or newer, and docker run --gpus all.
FROM python:3.12.11-slim-bookworm

COPY pyproject.toml README.md LICENSE docker/constraints-gpu.txt /src/
COPY conf /src/conf
COPY mbtibench /src/mbtibench
RUN pip install --no-cache-dir --constraint /src/constraints-gpu.txt "/src[neural,rapids]" \
    && useradd --create-home --uid 1000 bench \
    && install -d -o bench -g bench /home/bench/runs /home/bench/mlflow /home/bench/.cache

ENV MLFLOW_DISABLE_TELEMETRY=true
# The image has no C compiler. CuPy needs none, but torch would build a few of its kernels with Triton, which does.
ENV TORCH_DISABLE_NATIVE_JIT=1
ENV CUPY_CACHE_DIR=/home/bench/.cache/cupy
USER 1000
WORKDIR /home/bench
ENTRYPOINT ["mbtibench"]
