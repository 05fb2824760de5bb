"""Pools of image models."""
