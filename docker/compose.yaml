# DATA=my/data docker compose -f docker/compose.yaml run --rm bench data.path=/data/mbti_1.csv model=xgboost
name: mbtibench

# Compose takes relative paths, such as DATA, from a file's own folder. Only an included file can be given another.
include:
  - path: services.yaml
    project_directory: ${PWD:-..}
