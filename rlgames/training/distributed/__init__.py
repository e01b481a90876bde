"""One run across processes and machines, on torch.distributed.

Rank 0, the *leader*, runs the trainer and keeps all state. The others are *followers*: each round they are sent the
weights, and send back their share of the work. So a run can resume with any number of ranks.
"""
