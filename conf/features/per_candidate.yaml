name: per_candidate  # for best_per_axis: each candidate reads its own default features
_target_: mbtibench.features.base.PerCandidate
