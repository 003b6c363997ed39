"""What a network is given."""

from torch import Tensor

# A column of lists comes flat under its name, with the length of each row under `name + LENGTHS`.
Batch = dict[str, Tensor]
LENGTHS = ".lengths"
