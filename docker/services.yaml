# The services of compose.yaml. Paths start at the folder of the command, so build from the repository root.

x-cpu: &cpu
  image: mbtibench:cpu
  build:
    context: .
    dockerfile: docker/cpu.Dockerfile

x-bench: &bench
  environment:
    MLFLOW_TRACKING_URI: http://mlflow:5000
  volumes:
    - type: bind  # in the short form, DATA=folder would name a volume
      source: ${DATA:-.}
      target: /data
      read_only: true
      bind:
        create_host_path: false
    - cache:/home/bench/.cache  # tokens, embeddings, encoders, CuPy's kernels and the verdicts of the GPU's checks
    - runs:/home/bench/runs
  depends_on:
    mlflow:
      condition: service_healthy

services:
  mlflow:
    <<: *cpu
    entrypoint: [mlflow, server]
    command:
      - --backend-store-uri=sqlite:////home/bench/mlflow/mlflow.db
      - --artifacts-destination=/home/bench/mlflow/artifacts
      - --host=0.0.0.0  # inside the container; the port below is published on loopback alone
      - --allowed-hosts=mlflow:5000,127.0.0.1:5000,localhost:5000
    ports:
      - 127.0.0.1:5000:5000
    volumes:
      - mlflow:/home/bench/mlflow
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:5000/health')"]
      interval: 3s
      retries: 30

  bench:
    <<: [*cpu, *bench]
    profiles: [bench]

  bench-gpu:
    <<: *bench
    profiles: [gpu]
    image: mbtibench:gpu
    build:
      context: .
      dockerfile: docker/gpu.Dockerfile
    gpus: all

volumes:
  cache:
  mlflow:
  runs:
