name: essay_study
models: [naive_bayes, svm, forest]
networks: auto  # matters only if `models` names one
lexicon: null  # a dictionary in LIWC's .dic or .dicx format; null takes Empath's
clearest: 0.75  # the share kept in the second round; 1 leaves that round out
folds: auto  # loo, a number, or auto: leave-one-out up to 50 authors and 10 folds above
