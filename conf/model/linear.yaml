name: linear
_target_: mbtibench.models.linear.Ridge
penalties: [0.1, 0.3, 1, 3, 10, 30]  # chosen by leave-one-out; [0] is plain least squares
