"""Networks, in torch alone. Each takes a dict of tensors and returns its loss."""
