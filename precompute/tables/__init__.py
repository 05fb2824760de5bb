"""Pools of XGBoost models on tables."""
