name: fused
_target_: mbtibench.features.fused.Fused
# The weight of each kernel; 0 leaves it out.
words: 0.4
bigrams: 0.4
characters: 0.2
embeddings: false  # true needs the neural extra, and minutes on a CPU for a new corpus
embedding_weight: 0.1
encoder: sentence-transformers/all-MiniLM-L6-v2  # a hub name or a folder
quantise: true  # on a CPU, embed in 8-bit integers if the encoder loses little by it
