"""The commands of `srm-precompute`. Each imports what it needs when it runs, so --help is quick."""
