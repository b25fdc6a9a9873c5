"""Ti-GSC (Mao et al., arXiv 2312.16909), and its autoencoder alone as `deepsc`."""
