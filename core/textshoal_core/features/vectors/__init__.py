"""Static word vectors: word2vec, GloVe, fastText and Tencent files."""
