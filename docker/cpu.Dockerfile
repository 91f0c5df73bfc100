# From the repository root: docker build -f docker/cpu.Dockerfile -t mbtibench:cpu .
FROM python:3.12.11-slim-bookworm

COPY pyproject.toml README.md LICENSE constraints.txt /src/
COPY conf /src/conf
COPY mbtibench /src/mbtibench
RUN pip install --no-cache-dir --constraint /src/constraints.txt "/src" \
    && useradd --create-home --uid 1000 bench \
    && install -d -o bench -g bench /home/bench/runs /home/bench/mlflow /home/bench/.cache

ENV MLFLOW_DISABLE_TELEMETRY=true
USER 1000
WORKDIR /home/bench
ENTRYPOINT ["mbtibench"]
