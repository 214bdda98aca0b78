"""`make deploy-check`. Start at __main__.py."""

import os

os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"  # Every child goes straight on to another program.
