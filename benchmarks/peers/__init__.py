"""The same job on other systems. They run in an environment of their own: `requirements.txt`."""
