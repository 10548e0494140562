"""`python -m emad`, which is how accelerate and torchrun launch a training."""

from emad.cli.main import main

main()
