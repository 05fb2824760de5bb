"""Results in; Plotly figures, pyvis networks and tables out. Nothing here knows Streamlit.

Figures are Plotly's plain dictionaries, because building graph objects costs more than the solve.
"""
