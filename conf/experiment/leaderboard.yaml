name: leaderboard
models: null  # null: every file in conf/model
networks: auto  # auto: when installed; false leaves them out
masks: [published, strict]
