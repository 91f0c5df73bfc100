name: my_model
_target_: my_model.Centroid
sharpness: 20
