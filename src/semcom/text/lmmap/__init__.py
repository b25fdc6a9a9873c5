"""lm-map: a codeword for each token, and a blind search with a language model as its prior."""
