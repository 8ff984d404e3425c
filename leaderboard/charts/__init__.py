"""Plotly figures, as plain dicts. `{% include "leaderboard/chart.html" with chart=chart %}` draws one."""
