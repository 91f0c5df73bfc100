# From the repository root: docker build -f docker/gpu.Dockerfile -t mbtibench:gpu .
# The wheels bring CUDA 13 with them. The host needs driver 580 or newer, and docker run --gpus all.
FROM python:3.12.11-slim-bookworm

COPY pyproject.toml README.md LICENSE docker/constraints-gpu.txt /src/
COPY conf /src/conf
COPY mbtibench /src/mbtibench
RUN pip install --no-cache-dir --constraint /src/constraints-gpu.txt "/src[neural,rapids]" \
    && useradd --create-home --uid 1000 bench \
    && install -d -o bench -g bench /home/bench/runs /home/bench/mlflow

ENV MLFLOW_DISABLE_TELEMETRY=true
USER 1000
WORKDIR /home/bench
ENTRYPOINT ["mbtibench"]
