"""The command line. Modules here import torch only once a command runs."""
