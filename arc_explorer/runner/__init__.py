"""The process runner of ``play``, ``bench`` and the Kaggle notebook: one process per play.

``pool.ProcessPool`` is the entry point. This module imports nothing, so that a command can call
``processes.start_fork_server`` before it imports numpy.
"""
