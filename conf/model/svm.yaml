name: svm
_target_: mbtibench.models.svm.SVM
kernel: linear  # linear, rbf or polynomial
C: [0.3, 1.0, 3.0]  # a list is searched inside the training rows
gamma: 1.0  # rbf and polynomial; suits TF-IDF rows, which have length one
degree: 2
balanced: true
