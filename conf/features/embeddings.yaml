name: embeddings  # the mean of an author's post embeddings; needs the neural extra
_target_: mbtibench.features.embeddings.Embeddings
encoder: sentence-transformers/all-MiniLM-L6-v2  # a hub name or a folder
quantise: true  # on a CPU, compute in 8-bit integers if the encoder loses little by it
